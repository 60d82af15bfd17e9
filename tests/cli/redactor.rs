//! The redactor itself: what it finds, and what it leaves alone.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_runtime::redact::{self, DiffMarkers, MASK, Redactor};
use serde_json::{Value, json};

const SECRET: &str = "hunter2hunter2ab";

fn encode(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

fn secret(value: &str) -> Value {
    json!({"kind": "Secret", "metadata": {"name": "db-login"}, "data": {"a": encode(value)}})
}

fn mask(value: &mut Value) -> bool {
    Redactor::default().mask(value)
}

#[test]
fn finds_a_secret_by_its_place_its_name_or_its_form() {
    let pem = format!("-----BEGIN EC PRIVATE KEY-----\n{SECRET}\n-----END EC PRIVATE KEY-----");
    let applied = json!({"kind": "Secret", "stringData": {"old": SECRET}}).to_string();
    let login = encode(&format!("me:{SECRET}"));
    let structures = [
        json!({"kind": "Secret", "data": {"a": encode(SECRET)}, "metadata": {"annotations": {"b": SECRET}}}),
        json!({"kind": "Secret", "stringData": [SECRET]}),
        json!({"resource": {"resource": "secrets"}, "oldObject": {"data": {"a": encode(SECRET)}}}),
        json!({"annotations": {"applied": applied}}),
        json!({"db": {"adminPassword": SECRET}}),
        json!({"db": {"password": {"value": SECRET}}}),
        json!({"apiKeys": [SECRET]}),
        json!({"credentials": {"ci": SECRET}}),
        json!({"auths": {"example.com": {"auth": login}}}),
        json!({"binaryData": {"a": encode(&format!("password={SECRET}"))}}),
        json!({"name": "Authorization", "value": format!("Basic {login}")}),
        json!({"op": "add", "path": "/spec/password", "value": SECRET}),
        json!({"command": ["run", "--token"], "args": [SECRET]}),
        json!({"command": ["curl"], "args": ["-u", format!("me:{SECRET}")]}),
        json!(["redis-cli", "-h", "db", "-a", SECRET]),
        json!(encode(&pem)),
        json!({"userData": encode(&format!("#cloud-config\npassword: {SECRET}\n"))}),
        json!({"kind": "Secret", "stringData": {"a": "$LIKE_A_VARIABLE"}}),
        json!(pem),
    ];
    let variables =
        ["API_KEY", "DB_PASS", "MYSQL_PWD", "SECRET_KEY_BASE", "DB_PASSWORD_PROD", "STRIPE_KEY"]
            .map(|name| json!({"name": name, "value": SECRET}));
    let texts = [
        "--client-secret=@@",
        "run --password @@ --verbose",
        "run --password \\\n  '@@'",
        "args:\n- --token\n- @@\n",
        "kubeadm join --x abcdef.@@ host",
        "postgres://app:p@@@@db/app",
        "app:@@@tcp(db:3306)/app",
        "jdbc:mysql://db/app?user=a&password=@@&ssl=true",
        "Server=db;Pwd=@@;",
        "a: 1\npassword: two @@\n",
        "token: |\n  one\n\n  @@\nb: 2\n",
        "password:\n  @@\nb: 2\n",
        "[db]\npassword = @@\n",
        "export SP_SECRET='@@'",
        "ENV API_TOKEN @@",
        "'password' => '@@',",
        "define('DB_PASSWORD', '@@');",
        r#"echo "{\"token\": \"@@\"}""#,
        "env:\n  - name: API_TOKEN\n    value: \"@@\"\n",
        "env:\n  - value: @@\n    name: API_TOKEN\n",
        "env: [{name: API_TOKEN, value: @@}]",
        "kind: Secret\nstringData:\n  a: @@\n",
        "<user><password>@@</password></user>",
        "<password encrypted=\"no\"><![CDATA[@@]]></password>",
        "<entry key=\"db.password\">@@</entry>",
        "<add key=\"ApiKey\" value=\"@@\"/>",
        "<add value=\"@@\" key=\"ApiKey\"/>",
        "<name>fs.secret.key</name>\n<value>@@</value>",
        "masterauth @@",
        "[OUTPUT]\n    Splunk_Token @@\n",
        "proxy_set_header X-Api-Key \"@@\";",
        "keytool -list -storepass @@",
        "password = '''@@'''",
        "db.password={cipher}@@",
        "apiKeys: [one, @@]",
        "machine example.com login me password @@",
        "CREATE USER app IDENTIFIED BY '@@';",
        "ALTER ROLE app PASSWORD '@@';",
        "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.@@",
        "curl -H 'authorization: token @@'",
        "curl -H 'X-Api-Key: @@'",
        "curl -fsu me:@@ https://example.com",
        "mysql -u root -p@@ app",
        "docker login -u me -p @@ example.com",
        "sshpass -p @@ ssh host",
        "clone with ghp_@@0123456789",
        "me:$apr1$abcdefgh$@@",
    ];
    let texts = texts.map(|text| match text.contains("p@@@@") {
        true => json!(text.replace("@@@@", &format!("@{SECRET}@"))),
        false => json!(text.replace("@@", SECRET)),
    });
    let mut wrong = Vec::new();
    for mut value in structures.into_iter().chain(variables).chain(texts) {
        let found = mask(&mut value);
        let after = value.to_string();
        let is_left = [SECRET, &encode(SECRET), &login, "LS0t"].iter().any(|it| after.contains(it));
        // Masking again must change nothing, or a replayed record would differ.
        if !found || is_left || mask(&mut value) {
            wrong.push(after);
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn leaves_what_only_refers_to_a_secret() {
    let request = encode("-----BEGIN CERTIFICATE REQUEST-----\nAAAA\n");
    for mut value in [
        json!({"automountServiceAccountToken": true, "secret": {"secretName": "tls-2031"}}),
        json!({"existingSecret": "db", "imagePullSecret": "pull", "password": ""}),
        json!({"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "a"}}}),
        json!({"auth": "ldap", "maxTokens": 4096, "PWD": "/srv/app1", "bypass": "cache"}),
        json!(["--password=$(DB_PASSWORD)", "--token-file=/run/token", "app@sha256:00"]),
        json!(["--ask-password", "--verbose"]),
        json!("PGPASSWORD=$DB_PASSWORD psql; docker run -u 1000:1000 app; date -u +%H:%M"),
        json!("kubectl get secret tls-2031 && mkdir -p /data"),
        json!("location / { proxy_pass http://backend1; }"),
        json!("bootstrapToken:\n  apiServerEndpoint: host:6443\n"),
        json!({"request": request, "username": "system:bootstrap:abcdef"}),
        json!({"kind": "Secret", "type": "bootstrap.kubernetes.io/token",
               "data": {"token-id": "YWJjZGVm", "token-secret": encode(MASK)}}),
    ] {
        assert!(!mask(&mut value), "{value}");
    }
}

#[test]
fn a_bootstrap_token_keeps_its_id_and_its_form() {
    let mut value =
        json!([{"token": format!("abcdef.{SECRET}")}, format!("token: abcdef.{SECRET}")]);
    mask(&mut value);
    let masked = "abcdef.0000000000000000";
    assert_eq!(value, json!([{"token": masked}, format!("token: {masked}")]));
}

#[test]
fn a_known_value_is_found_however_it_is_quoted() {
    let value = "Kx7\"<é>\\tail\nof the 9Lives";
    let escaped = |text: &str| json!(text).to_string().trim_matches('"').to_owned();
    let bytes = |form: fn(u8) -> String, gap| value.bytes().map(form).collect::<Vec<_>>().join(gap);
    let redactor = Redactor::of(&secret(value));
    for quoted in [
        value.to_owned(),
        value.replace('\n', " "),
        escaped(value),
        escaped(&escaped(value)),
        escaped(value).replace('<', "\\u003c").replace('é', "\\xc3\\xa9"),
        encode(value),
        encode(&encode(value)),
        encode(&format!("me:{value}")),
        bytes(|byte| byte.to_string(), " "),
        bytes(|byte| format!("{byte:#x}"), ", "),
        bytes(|byte| format!("{byte:02x}"), ""),
        bytes(|byte| format!("%{byte:02X}"), ""),
    ] {
        assert_eq!(redactor.message(&format!("not ({quoted}).")), "not ([redacted]).", "{quoted}");
    }
}

#[test]
fn a_part_of_a_known_value_is_found_too() {
    let login = json!({"auths": {"example.com": {"auth": encode("me:Inner5ecret")}}}).to_string();
    let long = (0..400).map(|number| format!("{number:x}G")).collect::<String>();
    let values = ["Otter-Compass-8852", "pin7", &login, "user: me\npassword: swordfish\n", &long];
    let redactor = Redactor::of(&values.map(secret).into());
    for (part, after) in [
        ("Otter-Com", ""),
        ("Otter", "…"),
        ("Compass-8852", ""),
        (&encode(values[0])[..12], "..."),
        ("pin7", ""),
        ("Inner5ecret", ""),
        ("swordfish", ""),
        (&long[501..541], ""),
    ] {
        let message = redactor.message(&format!("it has {part}{after} in it"));
        assert_eq!(message, format!("it has [redacted]{after} in it"));
    }
}

#[test]
fn ordinary_text_is_left_as_it_is() {
    let file = "# The namespace must be set before the first start.\nreplicas: 3\n";
    let values = ["a", "true", "admin", "db-login", "port", "Otter-8852-one", file];
    let redactor = Redactor::of(&values.map(secret).into());
    for text in [
        "a Secret `db-login` must be true for admin, and the namespace must be set",
        "the report is important",
        "Otter-8852-two is another value",
        "cannot read the pull secret: not found",
        "cannot use \"my-secret\": forbidden",
        "denied by no-token: spec.containers[0].env has one",
        "failed expression: object.metadata.labels.secret == 'x' && status.observedreplicas > 1",
        "the password must be longer; give --token a file, or use bearer authentication",
        "cannot pull oci://localhost:5000/rules@sha256:00",
    ] {
        assert_eq!(redactor.message(text), text);
    }
}

#[test]
fn a_message_loses_what_looks_secret_even_if_nothing_is_known() {
    for text in [
        r#"core.EnvVar{Name:"DB_PASSWORD", Value:"@@", ValueFrom:nil}: field is immutable"#,
        r#"error="{\"name\":\"DB_PASSWORD\",\"value\":\"@@\"} is bad""#,
        "the password @@ is too short",
        "bad password: @@, try again",
        "cannot run `app --token=@@`",
        "cannot reach https://me:@@@example.com/",
    ] {
        let said = text.replace("@@", SECRET);
        assert_eq!(redact::message(&said), text.replace("@@", "[redacted]"));
    }
}

#[test]
fn a_diff_hides_secrets_and_still_shows_that_they_changed() {
    let pod = |password: &str| json!({"env": [{"name": "DB_PASSWORD", "value": password}], "args": [format!("-x{password}"), "-v"]});
    let shown = |word: &str| {
        let mark = format!("({word}, hidden)");
        json!({"env": [{"name": "DB_PASSWORD", "value": mark}], "args": [format!("-xredacted {mark}"), "-v"]})
    };
    let versions = [&pod("first-0ne"), &pod("sec0nd-one")];
    assert_eq!(
        Redactor::default().show_pair(versions, DiffMarkers::OLD_AND_NEW),
        ["old", "new"].map(shown)
    );
}

/// If any of these inputs took quadratic time, the test would not end.
#[test]
fn repetitive_and_nested_input_is_redacted() {
    for unit in ["a", "\\", "auth=", "<token>", "token: \"", "mysql ", "97 ", "--token --", "é"] {
        let text = unit.repeat(60_000 / unit.len());
        let redactor = Redactor::of(&json!([secret(&format!("Z{text}")), text]));
        assert!(!redactor.message(&format!("Z{text}")).contains('Z') || unit == "\\", "{unit}");
    }
    let mut nested =
        (0..100).fold(json!(["--token", SECRET]), |inner, _| json!(["--token", inner]));
    assert!(mask(&mut nested) && !nested.to_string().contains(SECRET));
}

#[test]
fn no_jumble_of_syntax_keeps_a_known_value_or_stops_the_redactor() {
    let pieces = [
        "password",
        "--token",
        "kind: Secret\n",
        "data:",
        "value",
        "name",
        "<",
        ">",
        "</",
        "=",
        ":",
        "\"",
        "'",
        "\"\"\"",
        "\\",
        "\\u00",
        "%",
        "%4",
        "\n",
        "\r\n",
        " ",
        "- ",
        "|",
        "{",
        "[",
        "é",
        "…",
        "<![CDATA[",
        "://",
        "@",
        "mysql -p",
        "97 ",
        "YWJj",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut jumble =
            || (0..8).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let (before, after) = (jumble(), jumble());
        let redactor =
            Redactor::of(&json!([secret(SECRET), secret(&before), ["-u", before, after]]));
        let message = redactor.message(&format!("{before} {SECRET} {after}"));
        assert!(!message.contains(SECRET), "{message}");
    }
}
