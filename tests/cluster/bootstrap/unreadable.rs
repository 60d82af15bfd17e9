//! A NodeConfig that nests too deeply harms only itself.

use plimsoll_harness::await_value;
use serde_json::json;

use super::support::*;
use crate::support::{await_words, too_deep};

#[test]
fn a_deep_node_config_is_refused_and_can_be_deleted_and_the_others_get_their_data() {
    let mut stage = BootstrapStage::trusted("deep-nodes", &[]);
    stage.ask("deep", json!({"configuration": "--max-pods=30", "join": joining(None)}));
    stage.await_created("deep");
    let (path, token) = (stage.config_path("deep"), stage.token("deep"));
    assert!(stage.patch(&path, &json!({"spec": {"configuration": too_deep()}})).is_success());
    stage.crash();
    stage.start();

    stage.ask("flat", json!({"configuration": "--max-pods=30", "join": joining(None)}));
    stage.await_created("flat");
    await_words(
        &stage,
        &path,
        &["InvalidSpec", "`spec.configuration` nests deeper than 128 levels"],
    );
    assert!(stage.delete(&path).is_success());
    await_value("the NodeConfig to go", || stage.get(&path).code, |code| *code == 404);
    assert_eq!(stage.get(&token_path(&token)).code, 404);
}
