//! The secrets that went into a verdict.

use plimsoll_runtime::{Loaded, redact::Redactor};

use super::stage::Outcome;

impl Outcome {
    /// Knows the secrets of the request, of the facts, and of the settings of `modules`.
    pub(crate) fn redactor<'a>(&self, modules: impl IntoIterator<Item = &'a Loaded>) -> Redactor {
        let mut redactor = Redactor::default();
        modules.into_iter().for_each(|module| redactor.merge(module.redactor()));
        redactor.learn_text(&self.judgement.request.json);
        self.judgement.mutation.iter().for_each(|(before, _)| redactor.learn(before));
        redactor.learn_facts(&self.facts);
        redactor
    }

    /// Whether a report has more to say of it than that it is allowed.
    pub(super) fn has_words(&self) -> bool {
        let judgement = &self.judgement;
        let mut answers = judgement.verdicts.iter().flat_map(|verdict| &verdict.answers);
        judgement.refusal.is_some()
            || !judgement.warnings.is_empty()
            || judgement.verdicts.iter().any(|verdict| !verdict.faults.is_empty())
            || answers
                .any(|it| it.violations.len() + it.warnings.len() + it.audit_annotations.len() > 0)
    }
}
