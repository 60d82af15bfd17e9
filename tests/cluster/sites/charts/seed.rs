//! Generated passwords, keys and certificates, which must stay as they are.

use super::*;

const GENERATED: &str = r#"{{- $ca := genCA "root" 30 }}
{{- if .Values.extra }}{{ $unused := randAlphaNum 20 }}{{ end }}
{{ include "db" . }}
  ca: {{ $ca.Cert | b64enc }}
  key: {{ $ca.Key | b64enc }}
  made: {{ now | unixEpoch | b64enc }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {extra: "{{ .Values.extra }}"}
"#;

#[test]
fn nothing_generated_changes_with_a_restart_a_value_an_upgrade_or_a_new_site() {
    let platform = Platform::new("charts-seed");
    let log = platform.files.path().join("decisions");
    let operator = platform.start(&["--decision-log", log.to_str().unwrap()]);
    let template = |secret: &str| {
        format!("{{{{ define \"db\" }}}}{}{{{{ end }}}}{GENERATED}", secret.trim_end())
    };
    platform.release("kept", &platform.chart("kept", &template(SECRET)));
    platform.enable("oslo", &["kept"]);
    platform.await_rollout("oslo", "kept");
    let (first, password) = (platform.read("secrets/db"), platform.secret("db", "password"));
    let seed = decoded(&platform.get(&release_secret("kept")).success(), "seed");
    assert_eq!((password.len(), seed.len()), (20, 64));

    let said = operator.log();
    operator.stop();
    let logged = std::fs::read_to_string(&log).unwrap();
    assert!(logged.contains("charts-seed"), "{logged}");
    for secret in [&seed, &password, first["data"]["password"].as_str().unwrap()] {
        assert!(!said.contains(secret) && !logged.contains(secret));
    }

    let (code, replayed, errors) = platform.run("replay decisions -m kept-1");
    assert!(code == Some(0) && replayed.contains(" 0 changed"), "{replayed}{errors}");

    let operator = platform.start(&[]);
    platform.apply(&site("oslo", json!({"kept": {"enabled": true, "extra": true}})));
    platform.await_rollout("oslo", "kept");
    assert_eq!(platform.read("configmaps/settings")["data"]["extra"], "true");
    assert_eq!(platform.read("secrets/db"), first);

    let reworded = template(&SECRET.replace("randAlphaNum 20", "randAscii 40"));
    platform.release("kept", &platform.chart("kept", &reworded));
    platform.await_rollout("oslo", "kept");
    assert_eq!(platform.read("secrets/db"), first);

    // A volume would still have data under the password.
    platform.delete(&format!("{SITES}/oslo")).success();
    await_value("the Secret's deletion", || platform.has("secrets/db"), |has| !has);
    platform.enable("oslo", &["kept"]);
    platform.await_rollout("oslo", "kept");
    assert_eq!(platform.secret("db", "password"), password);
    assert_eq!(platform.secret("db", "key"), decoded(&first, "key"));

    // Without its seed, a release takes its passwords from the cluster, and gets new certificates.
    let _operator =
        platform.restart(operator, || drop(platform.delete(&release_secret("kept")).success()));
    platform.await_object(&release_secret("kept"), |it| {
        decoded(it, "progress").contains(r#""isDeployed":true"#)
    });
    assert_eq!(platform.secret("db", "password"), password);
    assert_ne!(platform.secret("db", "key"), decoded(&first, "key"));
}

#[test]
fn a_certificate_is_renewed_with_its_key_before_it_ends() {
    let platform = Platform::new("charts-renewal");
    let operator = platform.start(&[]);
    let template = format!("{{{{ define \"db\" }}}}{}{{{{ end }}}}{GENERATED}", SECRET.trim_end());
    platform.release("renews", &platform.chart("renews", &template));
    platform.enable("oslo", &["renews"]);
    platform.await_rollout("oslo", "renews");
    let (first, made) =
        (platform.read("secrets/db"), platform.secret("db", "made").parse::<i64>().unwrap());
    let age_by = |days: i64| {
        let mut record: Value =
            decoded(&platform.get(&release_secret("renews")).success(), "release").parse().unwrap();
        record["unixSeconds"] = (made - days * 86_400).into();
        platform
            .patch(
                &release_secret("renews"),
                &json!({"stringData": {"release": record.to_string()}}),
            )
            .success();
    };
    let await_made = |holds: &dyn Fn(i64) -> bool| {
        platform.await_object(&platform.at("secrets/db"), |it| {
            holds(decoded(it, "made").parse().unwrap())
        })
    };

    let operator = platform.restart(operator, || age_by(19));
    let aged = await_made(&|at| at == made - 19 * 86_400);
    let _operator = platform.restart(operator, || age_by(21));
    let renewed = await_made(&|at| at >= made);
    assert_ne!(renewed["data"]["ca"], aged["data"]["ca"]);
    assert_eq!(
        ["key", "password"].map(|it| &renewed["data"][it]),
        ["key", "password"].map(|it| &first["data"][it])
    );
}

#[test]
fn a_damaged_record_changes_nothing() {
    let platform = Platform::new("charts-damage");
    let operator = platform.start(&[]);
    platform.release("damaged", &platform.chart("damaged", SECRET));
    platform.enable("oslo", &["damaged"]);
    platform.await_rollout("oslo", "damaged");
    let first = platform.read("secrets/db");
    let damage = || {
        drop(platform.patch(&release_secret("damaged"), &json!({"data": {"seed": null}})).success())
    };
    let _operator = platform.restart(operator, damage);
    platform.await_state(
        "oslo",
        "damaged",
        "RenderFault",
        "plimsoll-release-damaged.oslo` has a damaged `seed`",
    );
    assert_eq!(platform.read("secrets/db"), first);
}
