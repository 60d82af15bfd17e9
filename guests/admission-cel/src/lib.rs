//! The stock admission guest for sources without Rego. The linker leaves the interpreter out.

plimsoll_sdk::export_admission!(plimsoll_admission::Admission);
