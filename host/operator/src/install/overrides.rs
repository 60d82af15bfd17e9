//! Merges a run's settings with those of earlier runs.

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::settings::{self, Settings};
use serde_json::{Value, json};

use super::mount::Mount;

/// What one run of `install` changes in the settings of earlier runs.
pub struct Overrides<'a> {
    /// Settings of any name. The other fields take precedence over them.
    pub settings: &'a Settings,
    /// The image, as `REPOSITORY[:TAG]`.
    pub image: Option<&'a str>,
    /// Environment variables of the operator.
    pub config: Vec<(&'a str, &'a str)>,
    /// Opt-in roles to add.
    pub roles: &'a [String],
    /// Sources to mount.
    pub mounts: &'a [Mount],
}

impl Overrides<'_> {
    /// Applies the overrides to the settings of earlier runs.
    pub fn apply(&self, mut all: Settings) -> Result<Settings, Diagnostic> {
        // A volume has one source, so a new one replaces the old instead of merging with it.
        let replaced =
            self.settings.get("modules").and_then(Value::as_object).into_iter().flatten();
        for (name, _) in replaced {
            all.get_mut("modules").and_then(Value::as_object_mut).map(|old| old.remove(name));
        }
        settings::stack(&mut all, self.settings);
        let mut set = |section: &str, key: &str, value: Value| {
            let section = all.entry(section).or_insert(Value::Null);
            if !section.is_object() {
                *section = json!({});
            }
            section[key] = value;
        };
        if let Some(image) = self.image {
            let (repository, tag) = split_image(image)?;
            set("image", "repository", repository.into());
            set("image", "tag", tag.into());
        }
        self.config.iter().for_each(|(key, value)| set("config", key, json!(value)));
        for (index, Mount { name, volume, .. }) in self.mounts.iter().enumerate() {
            if self.mounts[..index].iter().any(|other| other.name == *name) {
                return Err(Diagnostic::new(format!("two of the mounts are called `{name}`")));
            }
            set("modules", name, volume.clone());
        }
        if !self.roles.is_empty() {
            let mut roles = all.get("roles").and_then(Value::as_array).cloned().unwrap_or_default();
            roles.retain(|old| !self.roles.iter().any(|new| old == new));
            roles.extend(self.roles.iter().map(|role| json!(role)));
            roles.sort_by_key(Value::to_string);
            all.insert("roles".into(), roles.into());
        }
        Ok(all)
    }
}

fn split_image(image: &str) -> Result<(&str, &str), Diagnostic> {
    let name = image.split('@').next().unwrap_or_default();
    // A colon before the last slash belongs to the registry's port.
    match name.rfind(':').filter(|colon| !name[*colon..].contains('/')) {
        Some(colon) => Ok((&image[..colon], &image[colon + 1..])),
        None if name == image => Ok((image, "")),
        None => Err(Diagnostic::new(
            "`--image` needs a tag before its digest, as in `REPOSITORY:TAG@sha256:…`",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_port_is_not_a_tag() {
        let split = |image| split_image(image).ok();
        assert_eq!(split("r.example:5000/p"), Some(("r.example:5000/p", "")));
        assert_eq!(split("r.example:5000/p:1"), Some(("r.example:5000/p", "1")));
        assert_eq!(split("p:1@sha256:ab"), Some(("p", "1@sha256:ab")));
        assert_eq!(split("p@sha256:ab"), None);
    }
}
