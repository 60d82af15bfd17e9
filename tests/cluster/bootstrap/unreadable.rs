//! A NodeConfig that nests too deeply harms only itself.

use plimsoll_harness::await_value;
use serde_json::json;

use super::support::*;
use crate::support::{await_words, too_deep};

#[test]
fn a_deep_node_config_is_refused_and_can_be_deleted_and_the_others_get_their_data() {
    let mut yard = Yard::trusted("deep-nodes", &[]);
    yard.ask("deep", json!({"configuration": "--max-pods=30", "join": joining(None)}));
    yard.await_created("deep");
    let (path, token) = (yard.config_path("deep"), yard.token("deep"));
    assert!(yard.patch(&path, &json!({"spec": {"configuration": too_deep()}})).is_success());
    yard.crash();
    yard.start();

    yard.ask("flat", json!({"configuration": "--max-pods=30", "join": joining(None)}));
    yard.await_created("flat");
    await_words(
        &yard,
        &path,
        &["InvalidSpec", "`spec.configuration` nests deeper than 128 levels"],
    );
    assert!(yard.delete(&path).is_success());
    await_value("the NodeConfig to go", || yard.get(&path).code, |code| *code == 404);
    assert_eq!(yard.get(&token_path(&token)).code, 404);
}
