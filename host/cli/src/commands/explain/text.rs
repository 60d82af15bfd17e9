//! The explanation of one object, for a person.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use plimsoll_contract::admission::{
    Phase,
    inspect::{Conclusion, ExplainedPolicy, Run},
};
use plimsoll_engine::admission::{Explanation, Finding, ModulePolicy, ModuleViolation};

use super::values::{line, write_expression};

#[derive(Clone, Copy)]
struct Style {
    /// Whether two modules have policies of the same name.
    names_modules: bool,
    /// Whether a policy that passes gets more than one line.
    is_full: bool,
}

pub(super) fn write(
    Explanation { finding, policies }: &Explanation<'_>,
    is_full: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut modules = BTreeMap::new();
    let names_modules = policies
        .iter()
        .any(|it| *modules.entry(&it.explained.policy).or_insert(it.module) != it.module);
    let style = Style { names_modules, is_full };
    let place = finding.position().map(|it| format!("{it}: ")).unwrap_or_default();
    let verdict = if finding.allowed { "allowed" } else { "denied" };
    let build = finding.kustomization.map(|it| format!(" (built from {it})")).unwrap_or_default();
    line(0, &format!("{place}{}{build}: {verdict}", finding.subject()), out)?;

    // The policies that have something to say come last, where a terminal leaves them in view.
    let (eventful, quiet): (Vec<_>, Vec<_>) =
        policies.iter().partition(|it| it.explained.conclusion > Conclusion::Passed);
    quiet.iter().chain(&eventful).try_for_each(|policy| write_policy(policy, style, out))?;
    write_outcome(finding, style, out)?;
    writeln!(out)
}

fn write_policy(
    ModulePolicy { module, explained }: &ModulePolicy<'_>,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    let ExplainedPolicy { policy, phase, source, conclusion, reasons, runs } = explained;
    let name = if style.names_modules { format!("{module}/{policy}") } else { policy.clone() };
    let heading = format!("{name}: {}", wording(*conclusion, *phase));
    let cost: u64 = runs.iter().map(|run| run.cost).sum();
    match (conclusion, &reasons[..]) {
        (_, [reason]) if runs.is_empty() => return line(1, &format!("{heading}: {reason}"), out),
        (Conclusion::Unmatched, _) if runs.iter().all(|run| run.expressions.is_empty()) => {
            return runs.iter().try_for_each(|Run { binding, reason, .. }| {
                let [binding, reason] =
                    [binding, reason].map(|it| it.as_deref().unwrap_or_default());
                line(1, &format!("{heading} through binding {binding}: {reason}"), out)
            });
        }
        (Conclusion::Passed, _) if !style.is_full => {
            return line(1, &format!("{heading} (cost {cost})"), out);
        }
        _ => {}
    }
    let source = source.as_ref().map(|it| format!("{it}, ")).unwrap_or_default();
    line(1, &format!("{heading} ({source}cost {cost})"), out)?;
    reasons.iter().try_for_each(|reason| line(2, reason, out))?;
    runs.iter().try_for_each(|run| write_run(run, *phase, out))
}

fn write_run(run: &Run, phase: Phase, out: &mut dyn Write) -> io::Result<()> {
    let binding = run.binding.iter().map(|it| format!("binding {it}"));
    let heading =
        Vec::from_iter(binding.chain(run.params.iter().map(|it| format!("params from {it}"))));
    let depth = 2 + usize::from(!heading.is_empty());
    if !heading.is_empty() {
        line(2, &format!("{}: {}", heading.join(", "), wording(run.conclusion, phase)), out)?;
    }
    run.reason.iter().try_for_each(|reason| line(depth, reason, out))?;
    run.expressions.iter().try_for_each(|it| write_expression(it, depth, out))
}

/// What the sender would see, the API server's own refusals included.
fn write_outcome(finding: &Finding<'_>, style: Style, out: &mut dyn Write) -> io::Result<()> {
    for change in finding.diff.iter().flat_map(|diff| diff.lines()) {
        line(1, &format!("| {change}"), out)?;
    }
    for ModuleViolation { module, violation, monitored, field, rule, .. } in &finding.violations {
        let action = match monitored {
            Some(action) => format!("{} (only monitored)", action.as_str()),
            None => violation.action.as_str().into(),
        };
        let module = if style.names_modules || rule.is_none() {
            format!("{module}/")
        } else {
            String::new()
        };
        let field = field.as_ref().filter(|it| !violation.message.starts_with(*it));
        let field = field.map(|it| format!(" at {it}")).unwrap_or_default();
        line(
            1,
            &format!("{action} from {module}{}{field}: {}", violation.policy, violation.message),
            out,
        )?;
    }
    let faults =
        finding.faults.iter().map(|it| format!("fault: module `{}` {}", it.module, it.message));
    let warnings = finding.warnings.iter().map(|it| format!("warning: {it}"));
    let missing =
        finding.missing_facts.iter().map(|it| format!("note: `--facts` does not have {it}"));
    let exempt = finding.exempt.iter().map(|it| format!("note: {}", it.message));
    faults.chain(warnings).chain(missing).chain(exempt).try_for_each(|text| line(1, &text, out))
}

fn wording(conclusion: Conclusion, phase: Phase) -> &'static str {
    match conclusion {
        Conclusion::Off => "off",
        Conclusion::Unmatched => "does not apply",
        Conclusion::Exempt => "exempt",
        Conclusion::NotReached => "not reached",
        Conclusion::Passed if phase == Phase::Mutate => "changes nothing",
        Conclusion::Passed => "passes",
        Conclusion::Mutated => "changes the object",
        Conclusion::Failed => "fails",
        Conclusion::Error => "has an error",
    }
}
