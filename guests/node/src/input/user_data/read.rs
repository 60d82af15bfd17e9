//! Recognizes user data, and finds the NodeConfigs and scripts in it.

use plimsoll_sdk::{Diagnostic, Position, node::File};

use super::{
    BOOTSTRAP_SCRIPT, MEDIA_TYPE, NODE_CONFIG, UserData,
    bootstrap::{self, Finding},
    coding::Coded,
    merge, mime,
    piece::Piece,
    remainder::{Remainder, without_arguments},
    shell::{MAX_COMMANDS, is_template},
};
use crate::{
    input::{Input, MAX_BYTES, NO_CONFIGURATION, Object, json},
    rules::Rules,
};

/// The largest script that is searched for calls, in bytes: sixteen times what EC2 accepts.
const MAX_SCRIPT: usize = 256 << 10;
const GROUP: &str = "node.eks.aws/";
/// Where the image keeps the kubelet's file.
const KUBELET_FOLDER: &str = "/etc/kubernetes/kubelet";

impl<'r> Input<'r> {
    /// Reads `file` as user data, unless it is something else or a plain YAML file.
    pub(in crate::input) fn from_user_data(
        rules: &'r Rules,
        file: &File,
    ) -> Result<Option<Self>, Diagnostic> {
        let mut room = MAX_BYTES;
        let mut data = UserData::new(rules, file, &mut room)?;
        let text = String::from_utf8_lossy(&data.whole.plain).into_owned();
        if mime::is_meant(&data.whole.plain) {
            data.add_parts(rules, &file.path, &mut room)?;
        } else if is_script(&text) {
            // An environment file can start like a script.
            let is_eks =
                [bootstrap::PROGRAM, bootstrap::OPTION, GROUP].iter().any(|it| text.contains(it));
            if !is_eks && data.whole.is_plain() {
                return Ok(None);
            }
            data.add_script(data.only_piece(&file.path)?, None)?;
        } else if text.starts_with("#cloud-config") {
            data.note_unchecked(&text, data.position_of(&file.path, 0));
        } else if !data.whole.is_plain() && text.contains(GROUP) {
            data.add_config(rules, data.only_piece(&file.path)?, false)?;
        } else if !data.whole.is_gzip() {
            return Ok(None);
        }
        data.into_input(rules, &file.path).map(Some)
    }

    /// Whether the documents are pieces of one node's NodeConfig, not one NodeConfig for each pool.
    pub(in crate::input) fn is_split_node_config(&self) -> bool {
        let having =
            |pointer| self.objects.iter().filter(|it| it.value.pointer(pointer).is_some()).count();
        self.objects.len() > 1
            && self.objects.iter().all(|it| it.is_a(NODE_CONFIG) && !it.is_in_list())
            && having("/spec/cluster/name") == 1
            && having("/metadata/name") <= 1
    }

    pub(in crate::input) fn from_split_node_config(
        rules: &'r Rules,
        file: &File,
    ) -> Result<Self, Diagnostic> {
        let mut data = UserData::new(rules, file, &mut 0)?;
        data.add_config(rules, data.only_piece(&file.path)?, false)?;
        data.into_input(rules, &file.path)
    }
}

fn is_script(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    ["#!", "#cloud-boothook", bootstrap::PROGRAM].iter().any(|start| text.starts_with(start))
        || (is_template(text) && text.lines().nth(1).is_some_and(|it| it.starts_with("#!")))
}

impl<'r> UserData<'r> {
    fn new(rules: &'r Rules, file: &File, room: &mut usize) -> Result<Self, Diagnostic> {
        let whole = Coded::read(&file.content, false, room).map_err(|text| {
            Diagnostic::new(format!("the file {text}")).at(Position::new(&file.path, 0, 0))
        })?;
        Ok(Self {
            whole,
            configs: Vec::new(),
            scripts: Vec::new(),
            options: rules.type_named("EKSBootstrapOptions"),
            refusals: Vec::new(),
            warnings: Vec::new(),
            unread: Vec::new(),
            remainder: Remainder::default(),
        })
    }

    fn position_of(&self, name: &str, offset: usize) -> Position {
        let breaks = self.whole.plain[..offset].iter().filter(|byte| **byte == b'\n').count();
        Position::new(name, if self.whole.is_plain() { breaks as u32 + 1 } else { 0 }, 0)
    }

    fn only_piece(&self, name: &str) -> Result<Piece, Diagnostic> {
        let plain = &self.whole.plain;
        Piece::new(0..plain.len(), Coded::plain(plain), self.position_of(name, 0))
    }

    fn add_parts(
        &mut self,
        rules: &'r Rules,
        name: &str,
        room: &mut usize,
    ) -> Result<(), Diagnostic> {
        let describe = |data: &Self, flaw: mime::Flaw| {
            Diagnostic::new(flaw.message).at(data.position_of(name, flaw.at)).with_help(flaw.help)
        };
        let multipart = mime::read(&self.whole.plain).map_err(|flaw| describe(self, flaw))?;
        let configs = multipart.parts.iter().filter(|part| part.media_type == MEDIA_TYPE).count();
        // A flaw is fatal if it stops the reader that sets the node up.
        let hidden = multipart.hidden.filter(|_| configs < multipart.parts.len());
        for (flaw, is_fatal) in [(multipart.flaw, configs > 0), (hidden, configs == 0)] {
            let problem = flaw.map(|flaw| describe(self, flaw));
            if is_fatal { &mut self.refusals } else { &mut self.warnings }.extend(problem);
        }
        for part in multipart.parts {
            let start = self.position_of(name, part.body.start);
            let coded = part
                .coded(&self.whole.plain, room)
                .map_err(|text| Diagnostic::new(format!("this part {text}")).at(start.clone()))?;
            let text = String::from_utf8_lossy(&coded.plain).into_owned();
            let is_run = part.media_type.starts_with("text/x-shellscript") || is_script(&text);
            if part.media_type == MEDIA_TYPE {
                self.add_config(rules, Piece::new(part.body, coded, start)?, true)?;
            } else if is_run && text.contains("bootstrap.sh") {
                self.add_script(Piece::new(part.body.clone(), coded, start)?, Some(&part))?;
            } else {
                self.remainder.add(Some(&part), is_run, &coded.plain);
                self.note_unchecked(&text, start);
            }
        }
        Ok(())
    }

    fn add_config(
        &mut self,
        rules: &'r Rules,
        piece: Piece,
        is_part: bool,
    ) -> Result<(), Diagnostic> {
        let mut input = Input::new(&piece.start.file, &piece.text);
        // nodeadm takes a brace for the start of JSON.
        if piece.text.trim_start().starts_with('{') && is_part {
            json::check(&piece.text, &input.name, 1).map_err(|it| piece.place_problem(it))?;
        }
        input.add_documents(rules).map_err(|problem| piece.place_problem(problem))?;
        if let Some((_, second)) = input.documents.get(1) {
            let at = piece.place(&Position::new("", second.line, 0));
            let problem = |of: &str| {
                Diagnostic::new(format!("nodeadm reads only the first document of {of}")).at(at)
            };
            if is_part {
                self.unread
                    .push(problem("a part").with_help("give each NodeConfig a part of its own"));
                input.objects.truncate(1);
            } else {
                let help = "they are checked as one node; `render` makes each a MIME part";
                self.warnings.push(problem("a file").with_help(help));
            }
        }
        let is_config = |it: &Object<'_>| it.is_a(NODE_CONFIG) && !it.is_in_list();
        if input.objects.is_empty() || !input.objects.iter().all(is_config) {
            let help = format!(
                "it needs `apiVersion: {GROUP}v1alpha1` and `kind: {NODE_CONFIG}`, after an empty line that ends any headers"
            );
            let problem = Diagnostic::new("nodeadm expects a NodeConfig here, and finds none");
            return Err(problem.at(piece.start).with_help(help));
        }
        self.configs.push((piece, input));
        Ok(())
    }

    fn add_script(&mut self, piece: Piece, part: Option<&mime::Part>) -> Result<(), Diagnostic> {
        if piece.text.len() > MAX_SCRIPT {
            let message = format!("the script is larger than {} KiB", MAX_SCRIPT >> 10);
            return Err(Diagnostic::new(message).at(piece.start).with_help("EC2 takes 16 KiB"));
        }
        let mut calls = bootstrap::calls(&piece.text, self.options);
        if calls.len() + self.scripts.iter().map(|(_, it)| it.len()).sum::<usize>() > MAX_COMMANDS {
            let message =
                format!("the user data calls `bootstrap.sh` in more than {MAX_COMMANDS} places");
            return Err(Diagnostic::new(message).at(piece.start).with_help("a node needs one"));
        }
        self.remainder.add(part, true, &without_arguments(&piece.text, &calls));
        if calls.is_empty() {
            self.note_unchecked(&piece.text, piece.start.clone());
            return Ok(());
        }
        let is_marked = piece.text.starts_with("#cloud-boothook") || is_template(&piece.text);
        if !is_marked && !piece.coded.plain.starts_with(b"#!") {
            let problem = Diagnostic::new("cloud-init runs a script only if it starts with `#!`");
            self.warnings.push(
                problem.at(piece.start.clone()).with_help("make `#!/bin/bash` its first line"),
            );
        }
        for Finding { at, problem, is_fatal } in
            calls.iter_mut().flat_map(|it| it.findings.drain(..))
        {
            let list = if is_fatal { &mut self.refusals } else { &mut self.warnings };
            list.push(problem.at(piece.position_of(at)));
        }
        self.scripts.push((piece, calls));
        Ok(())
    }

    /// Warns if `text`, which is passed through, seems to configure the node.
    fn note_unchecked(&mut self, text: &str, at: Position) {
        let mentions =
            |what| text.lines().any(|it| it.contains(what) && !it.trim_start().starts_with('#'));
        let (what, help) = if mentions(GROUP) {
            ("a NodeConfig", format!("put it in a MIME part of type `{MEDIA_TYPE}`"))
        } else if mentions(bootstrap::OPTION) {
            (
                "the kubelet's flags",
                format!("run `{}` directly, in a shell script", bootstrap::PROGRAM),
            )
        } else {
            return;
        };
        let problem = Diagnostic::new(format!(
            "this text seems to hold {what}, which cannot be checked there"
        ));
        self.warnings.push(problem.at(at).with_help(help));
    }

    fn into_input(mut self, rules: &'r Rules, name: &str) -> Result<Input<'r>, Diagnostic> {
        let mut input = Input::new(name, "");
        if let Some((_, first, _)) = self.node_configs().next() {
            let value = merge::merged(self.values());
            input.objects.push(Object { value, ..first.objects[0].clone() });
        }
        let edits_file = String::from_utf8_lossy(&self.whole.plain).contains(KUBELET_FOLDER)
            || self.scripts.iter().any(|(piece, _)| piece.text.contains(KUBELET_FOLDER));
        for call in self.scripts.iter().flat_map(|(_, calls)| calls) {
            input.add_text(rules, BOOTSTRAP_SCRIPT, call.document(edits_file))?;
        }
        if input.objects.is_empty() {
            let help = match self.warnings.pop() {
                Some(cause) => format!("{}; {}", cause.message, cause.help.unwrap_or_default()),
                None => {
                    format!("user data needs a NodeConfig, or a call of `{}`", bootstrap::PROGRAM)
                }
            };
            return Err(Diagnostic::new(NO_CONFIGURATION)
                .at(Position::new(name, 0, 0))
                .with_help(help));
        }
        input.user_data = Some(Box::new(self));
        Ok(input)
    }
}
