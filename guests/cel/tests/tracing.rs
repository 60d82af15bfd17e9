//! The field that decided an expression, its steps, and stopping at a cost.

#![cfg(test)]

use plimsoll_cel::{
    Arena, Env, Scope, Value, json,
    trace::{Places, Traced, Tracer},
};

const POD: &str = r#"{"kind": "Pod", "metadata": {"name": "web", "labels": {"a/b": "c", "Team": "x"}},
  "spec": {"replicas": 7, "hostPID": true, "volumes": [{"name": "v"}, {"name": "h", "hostPath": {}}],
    "initContainers": [{"name": "init", "image": "init:latest", "securityContext": {}}],
    "containers": [
      {"name": "a", "image": "a:1", "ports": [{"port": 8080, "protocol": "TCP"}], "resources": {}},
      {"name": "b", "image": "b:2", "ports": [{"port": 80, "protocol": "TCP"}], "args": ["-v", "-x"],
       "securityContext": {"privileged": true}}]}}"#;
const VARIABLES: [(&str, &str); 4] = [
    ("spec", "object.kind == 'Pod' ? object.spec : object.spec.template.spec"),
    ("all", "variables.spec.containers + variables.spec.?initContainers.orValue([])"),
    ("count", "variables.spec.replicas"),
    ("limit", "2 + 3"),
];

fn traced<T>(
    expression: &str,
    limit: u64,
    read: impl for<'a> FnOnce(&Tracer<'a, '_>, &Traced<'a>, &Env, &Places<'a>) -> T,
) -> T {
    let mut env = Env::new();
    let variable = env.variable("object");
    for (name, text) in VARIABLES {
        env.define(&format!("variables.{name}"), env.compile(text).unwrap());
    }
    let (program, arena) = (env.compile(expression).unwrap(), Arena::new());
    let object = json::parse(&arena, POD).unwrap();
    let mut scope = Scope::new(&env, &arena);
    let mut tracer = Tracer::recording().stopping_above(limit);
    scope.set(variable, object);
    let traced = scope.trace(&program, &mut tracer);
    read(&tracer, &traced, &env, &Places::of(object))
}

fn dotted(path: &[Value<'_>]) -> String {
    Vec::from_iter(path.iter().filter_map(Value::to_text)).join(".")
}

/// Each line has a field, or `-` for none, and an expression that does not hold.
const FIELDS: &str = "\
spec.replicas object.spec.replicas <= 5
spec.replicas variables.count + 1 <= variables.limit
spec.replicas object.kind != 'Pod' || !(variables.count > 5)
spec.hostPID !has(object.spec.hostPID) || object.spec.hostPID == false
spec.hostPID !has(variables.spec) || variables.?spec.hostPID.orValue(false) == false
spec.hostPID has(object.spec.hostPID) ? false : true
spec has(object.spec.securityContext)
spec object.spec.replicas < 5 || object.spec.hostPID == false
- object.metadata.name == 'x' || object.spec.replicas < 5
- object.kind == 'Service'
- false
metadata.name {'api': true}[?object.metadata.name].orValue(false)
metadata.labels 'owner' in object.metadata.labels
metadata.labels.a/b object.metadata.labels['a/b'] == 'd'
metadata.labels.Team object.metadata.labels.all(k, k == k.lowerAscii())
metadata.labels.Team object.metadata.labels.all(k, v, v != 'x')
spec.containers object.spec.containers.exists(c, c.name == 'mesh')
spec.containers size(object.spec.containers) == 1
spec.containers size(object.spec.containers.filter(c, c.name == 'mesh')) > 0
spec.containers object.spec.containers.exists_one(c, has(c.ports))
spec variables.all.exists(c, c.name == 'mesh')
spec.containers.0 variables.all.all(c, has(c.livenessProbe))
spec.containers.0 variables.all.all(c, has(c.livenessProbe) || c.name == 'mesh')
spec.containers.0 variables.all.all(c, c.?securityContext.?runAsUser.hasValue() || has(object.spec.user))
spec.containers.0.resources variables.all.all(c, c.resources.limits.cpu == '1')
spec.containers.0.resources variables.all.map(c, c.?resources.orValue({})).all(r, has(r.limits))
spec.containers.1.image object.spec.containers[1].image.split(':')[1] == '1'
spec.containers.1.args.1 variables.all.all(c, !('-x' in c.?args.orValue([])))
spec.containers.1.ports.0.port variables.all.all(c, c.name == 'x' || !c.?ports.orValue([]).exists(p, p.port < 99))
spec.containers.1.ports.0.port object.spec.containers.map(c, c.ports.map(p, p.protocol == 'TCP', p.port)).flatten().all(n, n > 99)
spec.containers.1.securityContext.privileged variables.all.filter(c, c.?securityContext.privileged.orValue(false)).map(c, c.name) == []
spec.containers.1.securityContext.privileged variables.all.all(c, c.?securityContext.optMap(s, !has(s.privileged)).orValue(true))
spec.initContainers.0.image variables.all.all(c, !c.image.endsWith(':latest'))
spec.initContainers.0.image variables.all.map(c, c.name != 'a', c.image.split(':')[1]).all(tag, tag != 'latest')
spec.initContainers.0.image variables.all.all(i, c, ['latest', 'dev'].all(tag, !c.image.endsWith(tag)))
spec.volumes.1.hostPath object.metadata.name == 'x' || !object.spec.volumes.exists(v, has(v.hostPath))
spec.volumes.1.hostPath size(object.spec.volumes.map(v, has(v.hostPath) ? ['volume ' + v.name] : []).flatten()) == 0";

#[test]
fn finds_the_field_that_decided_or_the_nearest_that_is_sure() {
    let mut wrong = Vec::new();
    for (expected, expression) in FIELDS.lines().filter_map(|line| line.split_once(' ')) {
        let found = traced(expression, u64::MAX, |tracer, traced, _, places| {
            assert_ne!(traced.outcome, Ok(Value::Bool(true)), "{expression}");
            dotted(&tracer.deciding_field(traced, places))
        });
        if found != expected.trim_start_matches('-') {
            wrong.push(format!("{expression}: {found}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn steps_lead_to_the_failing_element() {
    let expression = "variables.all.all(c, c.name == 'a' || !c.image.matches(':' + 'latest$'))";
    let lines = traced(expression, u64::MAX, |tracer, traced, env, places| {
        let steps = tracer.steps(traced, env, places).into_iter();
        Vec::from_iter(steps.map(|step| {
            let value = step.outcome.and_then(|it| it.ok()?.to_text()).unwrap_or_default();
            let field = dotted(&step.field.unwrap_or_default());
            format!("{} {}: {value} @{field}", step.depth, step.text)
        }))
    });
    assert_eq!(
        lines,
        [
            "0 variables.all:  @",
            "0 c:  @spec.initContainers.0",
            "1 c.name == 'a' || !c.image.matches(':' + 'latest$'): false @",
            "2 c.name == 'a': false @",
            "3 c.name: init @spec.initContainers.0.name",
            "2 !c.image.matches(':' + 'latest$'): false @",
            "3 c.image.matches(':' + 'latest$'): true @",
            "4 c.image: init:latest @spec.initContainers.0.image",
            "4 ':' + 'latest$': :latest$ @",
            "0 2 other elements are left out:  @",
        ]
    );
}

#[test]
fn stops_just_above_a_limit_even_where_an_error_would_be_discarded() {
    let error = |expression, limit| {
        traced(expression, limit, |_, traced, _, _| traced.outcome.err().map(|it| it.0.to_owned()))
    };
    let stopped = Some("operation cancelled: actual cost limit exceeded".to_owned());
    assert_eq!(error("object.spec.replicas > 1", 4), None);
    assert_eq!(error("object.spec.replicas > 1", 3), stopped);
    let endless = "[lists.range(999)].all(n, n.all(a, n.all(b, n.all(c, n.all(d, true))))) || true";
    assert_eq!(error(endless, 10_000), stopped);
}

#[test]
fn a_very_long_evaluation_is_counted_but_has_no_field() {
    let long = "lists.range(50000).all(n, n >= 0) && object.spec.replicas == 1";
    traced(long, u64::MAX, |tracer, traced, _, places| {
        assert_eq!((traced.outcome, traced.cost), (Ok(Value::Bool(false)), 300_016));
        assert_eq!(tracer.deciding_field(traced, places), []);
    });
}
