//! The stock admission guest for sources with Rego.

plimsoll_sdk::export_admission!(plimsoll_admission::MixedAdmission<true>);
