//! The third stage: references to the legacy namespaces.

use std::collections::BTreeSet;

use plimsoll_engine::{json::text, site::ObjectKey};
use serde_json::Value;

use super::{
    cluster::check_readable,
    plan::{Kind, Reference},
    reconcile::Reconciler,
    report::{Obstacle, Result},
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
                    Err(obstacle) => drop(self.note(Err(obstacle))?),
                }
            }
            self.bridge_reads(reference.to, &moved).await?;
            for (holder, after) in changes {
                let purpose = format!("repoints `{}`", reference.field);
                let updated = self.update(&holder, &after, &purpose).await;
                self.note(updated)?;
            }
        }
        Ok(())
    }

    /// Copies what `holder` refers to, adds that to `moved`, and returns what it is to become.
    async fn repointed(
        &mut self,
        reference: &Reference,
        holder: &Value,
        moved: &mut BTreeSet<ObjectKey>,
    ) -> Result<Value> {
        let Reference { field, to, optional, .. } = reference;
        let (kind, target) = (Kind::new("v1", to.as_str()), &self.plan.namespace);
        // An outline may have left out a list on the way to the field, but no other neighbour.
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
            // Whoever may write the holder chooses it, and it becomes part of a URL.
            let is_name = name.starts_with(|it: char| it.is_ascii_alphanumeric())
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it));
            let source = if is_name { self.cluster.get(&kind, legacy, name).await? } else { None };
            match source {
                // Even one that the plan skips: something uses it.
                Some(source) => {
                    self.copy(&source).await?;
                    moved.insert(ObjectKey::of(&source));
                }
                None if *optional => {}
                None if is_name && self.cluster.get(&kind, target, name).await?.is_some() => {}
                None => {
                    return Err(Obstacle::blocked(format!(
                        "`{field}` of {} names {}, which is neither there nor in `{target}`",
                        ObjectKey::of(holder),
                        kind.key(legacy, name),
                    )));
                }
            }
            found["namespace"] = target.as_str().into();
        }
        Ok(after)
    }
}
