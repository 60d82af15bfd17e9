//! An expression that the user tries out.

use plimsoll_sdk::{
    Diagnostic, Position,
    admission::{
        Phase,
        inspect::{TRIAL_FILE, Trial},
    },
};

use crate::policy::{Expression, Policy};

/// The policy that `trial` names, and its expression as compiled with that policy's variables.
pub(crate) fn compile_trial<'p>(
    trial: &Trial,
    phase: Phase,
    policies: &'p [Policy],
) -> Result<(&'p Policy, Expression), Diagnostic> {
    let Trial { policy: name, expression: text } = trial;
    let policy = policies.iter().find(|it| it.phase == phase && it.name == *name);
    let policy = policy.ok_or_else(|| Diagnostic::new(format!("there is no policy `{name}`")))?;
    let position = |offset: usize| {
        let lines = text[..text.floor_char_boundary(offset)].split('\n');
        let (line, before) = (1..).zip(lines).last().unwrap_or((1, ""));
        Position::new(TRIAL_FILE, line, before.chars().count() as u32 + 1)
    };
    let program = policy.env.compile(text).map_err(|error| Diagnostic {
        message: error.message,
        position: Some(position(error.offset)),
        help: error.help,
    })?;
    let (source, site) = (position(0), position(0));
    Ok((policy, Expression { text: text.clone(), program, source, site, name: String::new() }))
}
