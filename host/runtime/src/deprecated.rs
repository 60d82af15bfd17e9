//! Former names, kept so that programs written against them still compile.

/// The former name of [`crate::on_slow_call`].
#[deprecated(note = "renamed to `on_slow_call`")]
pub fn when_a_call_lingers(hook: fn()) {
    crate::on_slow_call(hook);
}
