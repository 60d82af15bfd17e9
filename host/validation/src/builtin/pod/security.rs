//! Security contexts, host namespaces, and what each operating system allows.

use std::collections::HashSet;

use super::container::containers;
use crate::{
    builtin::numbers::MAX_INT32,
    field::Field,
    syntax::{descending_path, dns_subdomain, ensure},
};

const PROFILE_TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];
/// The fields of a Pod's or a container's security context that Windows does not have.
const LINUX_ONLY: [&str; 16] = [
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxChangePolicy",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "sysctls",
];

pub(super) fn pod(spec: Field<'_>) {
    let context = spec.get("securityContext");
    shared(context, spec);
    context.get("fsGroup").within(0..=MAX_INT32);
    context.get("supplementalGroups").items().for_each(|group| group.within(0..=MAX_INT32));
    context.get("fsGroupChangePolicy").one_of(&["Always", "OnRootMismatch"]);
    context.get("supplementalGroupsPolicy").one_of(&["Merge", "Strict"]);
    context.get("seLinuxChangePolicy").one_of(&["MountOption", "Recursive"]);
    sysctls(context.get("sysctls"), spec);
    let shares = spec.get("shareProcessNamespace");
    if shares.is_true() && spec.get("hostPID").is_true() {
        shares
            .shown_as(context.get("shareProcessNamespace"))
            .invalid("may not be true beside `hostPID`");
    }
    containers(spec)
        .filter_map(|it| it.optional("securityContext"))
        .for_each(|it| container(it, spec));
    user_namespace(spec);
    host_process(spec);
    let Some(os) = spec.optional("os") else { return };
    match os.get("name") {
        name if name.is_empty() => name.required(""),
        name => name.shown_as(os).one_of(&["linux", "windows"]),
    }
    if os.value["name"] == "windows" {
        for name in ["hostUsers", "hostPID", "hostIPC", "shareProcessNamespace"] {
            spec.get(name).forbid("may not be set for a Windows Pod");
        }
    }
}

fn container(context: Field<'_>, spec: Field<'_>) {
    shared(context, spec);
    let proc_mount = context.get("procMount");
    proc_mount.one_of(&["Default", "Unmasked"]);
    if proc_mount.text() == "Unmasked" && spec.value["hostUsers"] != false {
        proc_mount.invalid("`Unmasked` needs `hostUsers: false`");
    }
    if context.value["allowPrivilegeEscalation"] != false {
        return;
    }
    let added =
        context.get("capabilities").get("add").items().filter(|it| it.text() == "CAP_SYS_ADMIN");
    for field in added.chain(context.optional("privileged").filter(|it| it.is_true())) {
        field
            .shown_as(context)
            .invalid("`allowPrivilegeEscalation: false` excludes `privileged` and `CAP_SYS_ADMIN`");
    }
}

/// The fields that a Pod's context and a container's both have.
fn shared(context: Field<'_>, spec: Field<'_>) {
    if context.is_empty() {
        return;
    }
    context.get("runAsUser").within(0..=MAX_INT32);
    context.get("runAsGroup").within(0..=MAX_INT32);
    if let Some(path) = context.optional("seccompProfile").and_then(localhost_profile) {
        path.matches(descending_path);
    }
    if let Some(name) = context.optional("appArmorProfile").and_then(localhost_profile) {
        name.require_matching(|name| {
            ensure(name.trim() == name, "may not start or end with white space")
        });
        name.max_len(4095);
    }
    let windows = context.get("windowsOptions");
    windows.get("gmsaCredentialSpecName").unset_or_matches(dns_subdomain);
    windows.get("gmsaCredentialSpec").unset_or_matches(|text| {
        ensure((1..=64 << 10).contains(&text.len()), "must have between 1 byte and 64 KiB")
    });
    windows.get("runAsUserName").unset_or_matches(windows_user);
    match spec.value["os"]["name"].as_str() {
        Some("linux") => windows.forbid("may not be set for a Linux Pod"),
        Some("windows") => {
            LINUX_ONLY
                .iter()
                .for_each(|name| context.get(name).forbid("may not be set for a Windows Pod"));
        }
        _ => {}
    }
}

/// Checks a profile's type, and returns its `localhostProfile` if it rightly has one.
fn localhost_profile(profile: Field<'_>) -> Option<Field<'_>> {
    let (kind, name) = (profile.get("type"), profile.get("localhostProfile"));
    kind.require_one_of(PROFILE_TYPES);
    match (kind.text(), name.is_set()) {
        ("Localhost", true) => return Some(name),
        ("Localhost", false) => name.required("the type `Localhost` needs it"),
        ("RuntimeDefault" | "Unconfined", true) => {
            name.invalid("may be set only for the type `Localhost`")
        }
        _ => {}
    }
    None
}

fn windows_user(text: &str) -> Result<(), &'static str> {
    let (domain, user) = text.split_once('\\').unwrap_or(("", text));
    let is_net_bios = domain.chars().count() <= 15
        && !domain.starts_with('.')
        && !domain.contains(|c| "/:*?\"<>|".contains(c));
    let is_dns = domain.len() < 256 && dns_subdomain(&domain.to_ascii_lowercase()).is_ok();
    let is_user = user.len() <= 104
        && !user.trim_matches(['.', ' ']).is_empty()
        && !user.contains(|c| "\"/\\:;|=,+*?<>@[]".contains(c));
    ensure(
        (is_net_bios || is_dns) && is_user && !text.contains(|c: char| c.is_ascii_control()),
        "must be a Windows user's name, optionally after a domain and a backslash",
    )
}

fn sysctls(sysctls: Field<'_>, spec: Field<'_>) {
    let mut names = HashSet::new();
    for name in sysctls.items().filter_map(|sysctl| sysctl.get("name").require()) {
        if dns_subdomain(&name.text().replace('/', ".").replace('_', "-")).is_err() {
            name.invalid(
                "must be lowercase words that `.` or `/` separates, such as `net.core.somaxconn`",
            );
        }
        name.unique(&mut names, name.text());
        let host_namespace = match name.text().split(['.', '/']).collect::<Vec<_>>()[..] {
            ["net", _, ..] => "hostNetwork",
            ["fs", "mqueue", _, ..] => "hostIPC",
            ["kernel", "msg" | "msgmax" | "msgmnb" | "msgmni" | "sem"] => "hostIPC",
            ["kernel", "shm" | "shm_rmid_forced" | "shmall" | "shmmax" | "shmmni"] => "hostIPC",
            _ => continue,
        };
        if spec.get(host_namespace).is_true() {
            name.invalid(format!("may not be set when `{host_namespace}` is true"));
        }
    }
}

fn user_namespace(spec: Field<'_>) {
    if spec.value["hostUsers"] != false {
        return;
    }
    let why = "may not be set when `hostUsers` is false";
    for (name, shown) in
        [("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")]
    {
        spec.get(name).shown_as(spec.get(shown)).forbid(why);
    }
    containers(spec)
        .filter(|it| it.since(34))
        .for_each(|container| container.get("volumeDevices").forbid(why));
}

fn host_process<'a>(spec: Field<'a>) {
    let flag =
        |owner: Field<'a>| owner.get("securityContext").get("windowsOptions").get("hostProcess");
    let (shared, mut counts) = (flag(spec), [0, 0]);
    for own in containers(spec).map(flag) {
        if own.is_set() && shared.is_set() && own.value != shared.value {
            own.invalid("must be the same as the Pod's");
        }
        counts[usize::from(own.if_set().unwrap_or(shared).is_true())] += 1;
    }
    if counts[1] > 0 && counts[0] > 0 {
        spec.invalid("either all containers or none must be host processes");
    }
    if counts[1] > 0 && !spec.get("hostNetwork").is_true() {
        spec.get("hostNetwork").invalid("must be true in a Pod of host processes");
    }
}
