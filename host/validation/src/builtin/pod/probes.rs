//! A container's probes and lifecycle hooks.

use crate::{
    builtin::numbers::{port, port_or_name},
    field::Field,
    syntax::ensure,
};

pub(super) fn probes_and_hooks(container: Field<'_>, spec: Field<'_>) {
    for kind in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.optional(kind) else { continue };
        handler(probe, ["exec", "httpGet", "tcpSocket", "grpc"]);
        for name in [
            "initialDelaySeconds",
            "timeoutSeconds",
            "periodSeconds",
            "successThreshold",
            "failureThreshold",
        ] {
            probe.get(name).at_least(0);
        }
        let (grace, successes) =
            (probe.get("terminationGracePeriodSeconds"), probe.get("successThreshold"));
        grace.at_least(1);
        match kind {
            "readinessProbe" if grace.is_set() => {
                grace.invalid("a readiness probe may not have it")
            }
            "livenessProbe" | "startupProbe" if successes.int() != 1 => {
                successes.invalid("must be 1")
            }
            _ => {}
        }
    }
    let lifecycle = container.get("lifecycle");
    for hook in ["postStart", "preStop"].into_iter().filter_map(|name| lifecycle.optional(name)) {
        handler(hook, ["exec", "httpGet", "tcpSocket", "sleep"]);
        let (sleep, grace) = (hook.get("sleep"), spec.get("terminationGracePeriodSeconds").int());
        let seconds = sleep.get("seconds").shown_as(sleep);
        if sleep.is_set() && !(0..=grace).contains(&seconds.int()) {
            seconds.invalid("must be between 0 and the Pod's `terminationGracePeriodSeconds`");
        }
    }
}

fn handler(handler: Field<'_>, kinds: [&'static str; 4]) {
    let mut present = kinds.into_iter().filter(|kind| handler.has(kind));
    let Some(kind) = present.next() else {
        return handler.required(format!("must have one of `{}`", kinds.join("`, `")));
    };
    present
        .for_each(|other| handler.get(other).forbidden(format!("may not be set beside `{kind}`")));
    let action = handler.get(kind);
    match kind {
        "exec" => action.require_all(&["command"]),
        "grpc" => port(action.get("port")),
        _ => port_or_name(action.get("port")),
    }
    action.get("scheme").one_of(&["HTTP", "HTTPS"]);
    let headers = action.get("httpHeaders");
    headers.items().for_each(|header| header.get("name").shown_as(headers).matches(header_name));
}

fn header_name(text: &str) -> Result<(), &'static str> {
    ensure(
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
        "a header's name must be letters, digits and `-`",
    )
}
