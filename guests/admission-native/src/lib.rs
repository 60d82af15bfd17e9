//! The stock admission guest for Kubernetes' own policies.

plimsoll_sdk::export_admission!(plimsoll_admission::Admission);
