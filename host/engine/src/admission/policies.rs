//! What became of each policy of a module, also of those that no call reached.

use std::collections::BTreeSet;

use plimsoll_contract::admission::{
    Answer, Options, Phase, PolicyInfo, RequestInfo, Route, RuleOutcome,
    inspect::{Conclusion, ExplainedPolicy, Inquiry},
};
use plimsoll_runtime::{Description, Facts};
use serde::Serialize;

use super::dispatch::{Call, ModuleResult};
use crate::modules::LoadedModule;

/// The explanation of a policy, and the module that has the policy.
#[derive(Serialize)]
pub struct ModulePolicy<'a> {
    /// The module's name.
    pub module: &'a str,
    /// Why it did what it did.
    #[serde(flatten)]
    pub explained: ExplainedPolicy,
}

/// One module's part in one request.
pub(super) struct ModuleRun<'a, 'r> {
    pub(super) module: &'a LoadedModule,
    pub(super) result: &'r ModuleResult,
    /// The request after mutation, and its JSON.
    pub(super) request: (&'r RequestInfo, &'r str),
    pub(super) facts: &'r dyn Facts,
}

impl<'a> ModuleRun<'a, '_> {
    /// The policies of `phase`, with positions in the user's files. They are not redacted.
    pub(super) fn policies(&self, phase: Phase) -> Vec<ModulePolicy<'a>> {
        let LoadedModule { named, loaded } = self.module;
        let inspections = self.result.inspections.iter().filter(|(call, _)| call.phase == phase);
        let explained = inspections.flat_map(|(_, inspection)| &inspection.policies);
        let mut all =
            Vec::from_iter(explained.filter(|it| it.conclusion != Conclusion::Off).cloned());

        let routes = loaded.description().routes().iter().filter(|route| route.phase == phase);
        let (matched, unmatched): (Vec<_>, Vec<_>) =
            routes.partition(|it| self.request.0.matches(it));
        let names =
            |routes: Vec<&Route>| routes.into_iter().flat_map(|it| it.policies.clone()).collect();
        let (mut matched, mut unmatched): (Vec<_>, Vec<_>) = (names(matched), names(unmatched));
        all.extend(self.ask_about(phase, &unmatched));
        let told: BTreeSet<_> = all.iter().map(|it| it.policy.clone()).collect();
        [&mut matched, &mut unmatched]
            .into_iter()
            .for_each(|it| it.retain(|name| !told.contains(name)));
        all.extend(matched.iter().map(|name| self.infer(phase, name)));
        let reason = "no resource rule has the request";
        all.extend(
            unmatched.iter().map(|name| self.bare(phase, name, Conclusion::Unmatched, reason)),
        );

        for policy in &mut all {
            let expressions = policy.runs.iter_mut().flat_map(|run| &mut run.expressions);
            let sources = expressions.map(|it| &mut it.source).chain([&mut policy.source]);
            sources.flatten().for_each(|source| *source = named.locate(source));
        }
        all.into_iter().map(|explained| ModulePolicy { module: &named.name, explained }).collect()
    }

    /// Asks why `policies` do not match the request, and which policies are off.
    fn ask_about(&self, phase: Phase, policies: &[String]) -> Vec<ExplainedPolicy> {
        let options = Options { policies: Some(policies.into()), trace: false };
        let inquiry = Inquiry { explain: true, ..Inquiry::default() };
        let reply =
            self.module.loaded.inspect(self.request.1, phase, &options, &inquiry, self.facts);
        let mut all = reply.map(|(_, inspection)| inspection.policies).unwrap_or_default();
        all.retain(|policy| policy.conclusion <= Conclusion::Unmatched);
        all
    }

    /// What the answers show of a policy whose route matches, but which has not explained itself.
    fn infer(&self, phase: Phase, name: &String) -> ExplainedPolicy {
        let ModuleResult { answers, faults, inspections, .. } = self.result;
        let has = |call: &Call| call.phase == phase && call.policies.contains(name);
        if let Some((_, fault)) = faults.iter().find(|(call, _)| has(call)) {
            return self.bare(phase, name, Conclusion::Error, &format!("the module {fault}"));
        }
        match answers.iter().zip(inspections).find(|(_, (call, _))| has(call)) {
            Some(((_, answer), _)) => {
                let reason =
                    "the module gives no details, since its guest is older or is not a stock one";
                self.bare(phase, name, self.conclusion(answer, name), reason)
            }
            None => {
                let reason =
                    "a resource rule has the request, but it is refused before this policy's turn";
                self.bare(phase, name, Conclusion::NotReached, reason)
            }
        }
    }

    fn conclusion(&self, answer: &Answer, name: &String) -> Conclusion {
        let mut outcomes = answer.trace.iter().filter(|it| it.policy == *name).map(|it| it.outcome);
        if outcomes.clone().any(|outcome| outcome == RuleOutcome::Error) {
            Conclusion::Error
        } else if answer.violations.iter().any(|it| it.policy == *name) {
            Conclusion::Failed
        } else if answer.mutations.iter().any(|it| it.policy == *name) {
            Conclusion::Mutated
        } else if answer.exemptions.iter().any(|it| it.policy == *name) {
            Conclusion::Exempt
        } else if outcomes.next().is_none()
            && self.listed().any(|it| it.name == *name && !it.rules.is_empty())
        {
            // A guest that lists its rules also reports each one that it evaluates.
            Conclusion::Unmatched
        } else {
            Conclusion::Passed
        }
    }

    fn listed(&self) -> impl Iterator<Item = &PolicyInfo> {
        match self.module.loaded.description() {
            Description::Admission(description) => description.policies.iter(),
            _ => [].iter(),
        }
    }

    fn bare(
        &self,
        phase: Phase,
        name: &str,
        conclusion: Conclusion,
        reason: &str,
    ) -> ExplainedPolicy {
        let source = self
            .listed()
            .find(|it| it.name == name && it.phase == phase)
            .and_then(|it| it.source.clone());
        let (policy, reasons) = (name.into(), vec![reason.into()]);
        ExplainedPolicy { policy, phase, source, conclusion, reasons, runs: Vec::new() }
    }
}
