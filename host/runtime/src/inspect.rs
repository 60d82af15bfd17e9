//! An admission call that also asks how the answer came about.

use plimsoll_contract::admission::{
    Answer, Options, Phase,
    inspect::{Inquiry, Inspection},
};
use serde::{Deserialize, Serialize};

use crate::{
    Facts, Fault, Loaded,
    invoke::{parse, to_json},
};

#[derive(Serialize)]
struct AllOptions<'a> {
    #[serde(flatten)]
    options: &'a Options,
    inquiry: &'a Inquiry,
}

#[derive(Deserialize)]
struct InspectedAnswer {
    #[serde(default)]
    inspection: Inspection,
}

impl Loaded {
    /// [`Self::admit`], with the module's reply to `inquiry`, which is not redacted. The reply is
    /// empty if the module's guest does not take inquiries.
    ///
    /// The extra work counts towards the limits. So after a fault, only `admit` has the verdict,
    /// and observers are not notified of that fault.
    pub fn inspect(
        &self,
        request: &str,
        phase: Phase,
        options: &Options,
        inquiry: &Inquiry,
        facts: &dyn Facts,
    ) -> Result<(Answer, Inspection), Fault> {
        let (mut rounds, mut inspection) = (self.rounds(), Inspection::default());
        let options_json = to_json(&AllOptions { options, inquiry });
        let json = self.run_admission(&mut rounds, request, phase, &options_json, facts);
        let result = json.and_then(|json| {
            if json.contains("\"inspection\"") {
                inspection = parse::<InspectedAnswer>("the inspection", &json)?.inspection;
            }
            self.parse_verdict(&json, phase)
        });
        let unobserved = result.is_err().then(|| self.unobserved());
        let module = unobserved.as_ref().unwrap_or(self);
        Ok((module.finish_admission(result, &rounds, request, phase, options)?, inspection))
    }
}
