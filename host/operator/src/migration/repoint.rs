//! The third stage: changes references to the legacy namespaces so that they name the copies.

use std::collections::BTreeSet;

use plimsoll_engine::{json::text, site::ObjectKey};
use serde_json::Value;

use super::{
    cluster::check_readable,
    plan::{Kind, Reference},
    reconcile::Reconciler,
    report::{Result, blocked},
};

/// The maps at a dotted path, through any lists on the way.
fn maps_at<'a>(value: &'a mut Value, path: &[&str]) -> Vec<&'a mut Value> {
    match (value, path) {
        (Value::Array(items), _) => items.iter_mut().flat_map(|item| maps_at(item, path)).collect(),
        (map @ Value::Object(_), []) => vec![map],
        (Value::Object(fields), [first, rest @ ..]) => {
            fields.get_mut(*first).map(|inner| maps_at(inner, rest)).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

impl Reconciler<'_> {
    pub(super) async fn repoint_all(&mut self) -> Result {
        for reference in &self.plan.repoint {
            let (mut changes, mut moved) = (Vec::new(), BTreeSet::new());
            for holder in self.cluster.list(&reference.holder, "").await? {
                match self.repointed(reference, &holder, &mut moved).await {
                    Ok(after) if after == holder => {}
                    Ok(after) => changes.push((holder, after)),
                    Err(obstacle) => drop(self.report(Err(obstacle))?),
                }
            }
            self.grant_reads(reference.to, &Vec::from_iter(moved)).await?;
            for (holder, after) in changes {
                let purpose = format!("repoints `{}`", reference.field);
                let updated = self.update(&holder, &after, &purpose).await;
                self.report(updated)?;
            }
        }
        Ok(())
    }

    /// Copies what `holder` refers to, adds that to `moved`, and returns the changed holder.
    async fn repointed(
        &mut self,
        reference: &Reference,
        holder: &Value,
        moved: &mut BTreeSet<ObjectKey>,
    ) -> Result<Value> {
        let Reference { field, to, optional, .. } = reference;
        let (kind, target) = (Kind::new("v1", to.as_ref()), &self.plan.namespace);
        // Only the path to the field has to be readable. Other fields may nest too deeply.
        let on_the_way = field.split('.').scan(holder, |part, step| {
            *part = &part[step];
            Some(*part)
        });
        on_the_way.filter(|it| it.is_string()).try_for_each(|it| check_readable(holder, it))?;
        let mut after = holder.clone();
        for found in maps_at(&mut after, &field.split('.').collect::<Vec<_>>()) {
            let Some(legacy) = self.namespaces().find(|it| found["namespace"] == **it) else {
                continue;
            };
            let name = text(&found["name"]);
            // The name is untrusted input, and becomes part of a URL.
            let is_name = name.starts_with(|it: char| it.is_ascii_alphanumeric())
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it));
            let source = if is_name { self.cluster.get(&kind, legacy, name).await? } else { None };
            match source {
                // It is in use, so it is copied even if the plan skips it.
                Some(source) => {
                    self.copy(&source).await?;
                    moved.insert(ObjectKey::of(&source));
                }
                None if *optional => {}
                None if is_name && self.cluster.get(&kind, target, name).await?.is_some() => {}
                None => {
                    let (holder, named) = (ObjectKey::of(holder), kind.key(legacy, name));
                    return blocked(format!(
                        "`{field}` of {holder} names {named}, which is neither there nor in `{target}`"
                    ));
                }
            }
            found["namespace"] = target.as_str().into();
        }
        Ok(after)
    }
}
