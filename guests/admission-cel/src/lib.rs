//! The stock admission guest for sources with Kyverno's or Gatekeeper's CEL.

plimsoll_sdk::export_admission!(plimsoll_admission::MixedAdmission<false>);
