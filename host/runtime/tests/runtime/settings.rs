//! Settings are validated against the schema before a guest sees them.

use plimsoll_runtime::{LoadError, LoadFailure, Module, Setup};
use serde_json::{Value, json};

use crate::{RUNTIME, source, wat::Guest};

fn load(schema: &Value, settings: Value) -> Result<(), LoadError> {
    let files = [("values.yaml", "level: low"), ("values.schema.json", &schema.to_string())];
    let module = Module::build(&Guest::default().build(), &source("admission", &files)).unwrap();
    let setup = Setup { settings: serde_json::from_value(settings).unwrap(), ..Setup::default() };
    RUNTIME.load(&module, &setup).map(drop)
}

#[test]
fn a_wrong_setting_is_named_by_its_path_and_never_quoted() {
    let schema = json!({
        "additionalProperties": false,
        "required": ["level"],
        "properties": {
            "level": {"enum": ["low", "high"]},
            "ports": {"items": {"additionalProperties": {"type": "integer"}}},
        },
    });
    assert_eq!(load(&schema, json!({"ports": [{"a": 1}]})), Ok(()));
    for (settings, expected) in [
        (json!({"level": null}), "`settings.level` is required"),
        (
            json!({"levle": "hunter2"}),
            "`settings.levle` is not in the schema (did you mean `level`?)",
        ),
        (json!({"level": "hunter2"}), r#"`settings.level` is not one of "low" or "high""#),
        (
            json!({"ports": [{"a.b": "hunter2"}]}),
            r#"`settings.ports[0]["a.b"]` is not of type "integer""#,
        ),
    ] {
        let error = load(&schema, settings).unwrap_err();
        assert_eq!((error.failure, error.to_string()), (LoadFailure::Settings, expected.into()));
    }
}

#[test]
fn a_schema_is_checked_and_reads_nothing_outside_the_module() {
    let other = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&other, "{}").unwrap();
    for schema in
        [json!({"type": "text"}), json!({"$ref": format!("file://{}", other.path().display())})]
    {
        let error = load(&schema, json!({})).unwrap_err();
        assert!(error.to_string().starts_with("values.schema.json:1:"), "{error}");
        assert!(error.to_string().contains("the schema is invalid"), "{error}");
    }
}
