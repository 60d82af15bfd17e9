//! Random templates and values. Most expressions have the right types, so that most cases render.

use fastrand::Rng;
use serde_json::{Value, json};

/// Each is a result, a name, and a letter for each argument: see [`Generator::expression`].
const FUNCTIONS: &str = "\
    s toString a|s quote a|s quote aa|s squote a|s cat aaa|s indent is|s nindent is|s trim s|s trimAll ss|\
    s trimPrefix ss|s trimSuffix ss|b contains ss|b hasPrefix ss|b hasSuffix ss|s replace sss|s repeat is|\
    s trunc is|s substr iis|s abbrev is|s abbrevboth iis|s nospace s|s initials s|s wrap is|s wrapWith iss|\
    s plural ssi|a split ss|a splitn sis|l splitList ss|s join sa|l toStrings a|l sortAlpha a|s base s|s dir s|\
    s clean s|s ext s|b isAbs s|s upper s|s lower s|s title s|s untitle s|s swapcase s|s camelcase s|\
    s snakecase s|s kebabcase s|i int a|a int64 a|a float64 a|i atoi s|a toDecimal a|a add1 a|a add aaa|a sub aa|\
    a mul aa|a div aa|a mod aa|a max aa|a min aaa|a maxf aa|a minf aa|a add1f a|a addf aa|a subf aa|a mulf aa|\
    a divf aa|a floor a|a ceil a|a round ai|l until i|l untilStep iii|s seq i|s seq ii|s seq iii|a default aa|\
    b empty a|a coalesce aaa|b all aa|b any aa|a ternary aab|s typeOf a|s kindOf a|b kindIs sa|b deepEqual aa|\
    a deepCopy a|l list aaa|l append la|l prepend la|a first l|a last l|l rest l|l initial l|l reverse l|\
    l compact l|l uniq l|l without la|b has al|l concat ll|a slice lii|a slice li|l chunk il|m dict kaka|m dict aaa|\
    a get mk|m set mkc|m unset mk|b hasKey mk|l pluck kmm|m pick mkk|m omit mk|m merge mM|m mergeOverwrite mM|\
    m merge mMM|a dig kkam|a dig kam|b regexMatch rs|s regexFind rs|l regexFindAll rsi|s regexReplaceAll rsx|\
    s regexReplaceAllLiteral rsx|l regexSplit rsi|s regexQuoteMeta s|b semverCompare Vv|s toYaml a|s toYaml m|\
    s toYaml s|s toYamlPretty m|s toJson a|s toPrettyJson a|s toRawJson a|s toToml m|m fromYaml y|l fromYamlArray y|\
    s b64enc s|s b32enc s|s sha1sum s|s sha256sum s|s adler32sum s|a urlParse u|s urlJoin U|s date dt|\
    s dateInZone dtz|s duration a|s durationRound s|s unixEpoch t|a required sa|s printf fa|s printf faa|s print aaa|\
    s println aa|b not a|a and aa|a or aaa|b eq aa|b eq ss|b ne aa|b lt aa|b le ii|b gt ss|b ge aa|i len a|\
    a index mk|a index li|a index akk|s html a|s js s|s urlquery s|s tpl Ta";

const WORDS: &[&str] = &[
    "a",
    "b",
    "x",
    "web",
    "",
    "",
    " ",
    " ",
    "  ",
    "\n",
    "\n",
    "\t",
    "-",
    "_",
    ".",
    "/",
    ":",
    ": ",
    "#",
    " #",
    "'",
    "\"",
    "0",
    "1",
    "10",
    "007",
    "1.0",
    "1e3",
    "0x1F",
    "0x1.8p3",
    "1_000",
    "1:30",
    "2026-01-02",
    "true",
    "yes",
    "null",
    "~",
    "é",
    "ß",
    "世界",
    "😀",
    "<",
    "&",
    "%",
    "$",
    "*",
    "[",
    "{",
    ",",
    "?",
    "|",
    "---",
    "..",
    "HTTPServer",
    "fooBar",
    "http2xx",
    "90m",
    "1h",
    "the quick brown fox jumps over the lazy dog, and runs on and on",
];
const KEYS: &[&str] = &["a", "b", "c", "a2", "a10", "B", "_x", "1", "y", "a b"];

pub(crate) struct Generator {
    pub(crate) rng: Rng,
    variables: usize,
}

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), variables: 0 }
    }

    fn pick(&mut self, all: &[&'static str]) -> &'static str {
        all[self.rng.usize(..all.len())]
    }

    fn one_of(&mut self, all: &'static str) -> &'static str {
        self.pick(&Vec::from_iter(all.split('¦')))
    }

    fn text(&mut self) -> String {
        let most = if self.rng.u8(..4) == 0 { 9 } else { 3 };
        (0..self.rng.usize(1..=most)).map(|_| self.pick(WORDS)).collect()
    }

    pub(crate) fn value(&mut self, depth: u32) -> Value {
        match self.rng.u8(..if depth == 0 { 6 } else { 10 }) {
            0 => json!([null, true, false, 0, "", [], {}])[self.rng.usize(..7)].take(),
            1 => json!([1, 2, -3, 0.5, 999_999, 1_000_000, 1e21, 1e-7, 2.675, 12_345_678_901_u64])
                [self.rng.usize(..10)]
            .take(),
            2..6 => self.text().into(),
            6 | 7 => (0..self.rng.u8(..4)).map(|_| self.value(depth - 1)).collect(),
            _ => self.map(depth),
        }
    }

    pub(crate) fn map(&mut self, depth: u32) -> Value {
        (0..self.rng.u8(..6)).map(|_| (self.pick(KEYS), self.value(depth - 1))).collect()
    }

    /// An operand of a `kind`: any, bool, int, list, map, string, or one of the kinds of literal.
    pub(crate) fn expression(&mut self, kind: char, depth: u32) -> String {
        let quoted = |text: &str| json!(text).to_string();
        if "abilms".contains(kind) && depth > 0 && self.rng.u8(..3) > 0 {
            return format!("({})", self.call(kind, depth - 1));
        }
        match kind {
            // Sprig takes anything but a time for the present.
            _ if kind != 't' && self.rng.u8(..60) == 0 => self.one_of("nil¦.Values.missing¦(.Values.missing)¦1.5").into(),
            'a' if self.variables > 0 && self.rng.u8(..4) == 0 => format!("$v{}", self.rng.usize(..self.variables)),
            'a' if self.rng.bool() => {
                format!("{}.{}", self.one_of("$.Values¦$.Values.m¦($.Values.m.a)¦$.Values.m.b"), self.pick(&KEYS[..4]))
            }
            'a' => {
                let kind = self.one_of("b¦i¦l¦m¦s¦s¦c").chars().next().unwrap();
                self.expression(kind, 0)
            }
            'b' => self.rng.bool().to_string(),
            'c' => self.one_of("1¦\"c\"¦2.5¦1e6¦0x10¦0x1p60¦-0X_1.8P-2¦'a'¦-7¦1_0¦017¦false¦nil¦`raw\\n`¦\"\\x41\\u00e9\\101\"").into(),
            'i' => self.rng.i32(-2..12).to_string(),
            'l' => self.one_of("$.Values.l¦$.Values.k¦(list)¦(list 1 \"a\" 1 nil)").into(),
            'm' => self.one_of("$.Values.m¦$.Values.n¦(dict)¦(deepCopy $.Values.m)").into(),
            // A merge of a map into itself has no fixed result in Go.
            'M' => format!("(deepCopy {})", self.one_of("$.Values.m¦$.Values.n")),
            's' => quoted(&self.text()),
            'k' => quoted(self.pick(KEYS)),
            'f' => {
                let flags = self.one_of("¦¦¦¦5¦-8¦08¦+¦#¦ ¦.2¦7.3¦[1]¦[2]¦*¦.0");
                let verb = self.one_of("s¦s¦v¦v¦d¦d¦q¦t¦f¦g¦e¦x¦X¦T¦c¦o¦b¦U¦%¦z¦");
                quoted(&format!("<%{flags}{verb}{}", self.one_of(">¦ %v¦-%s¦")))
            }
            'r' => quoted(self.one_of(r"a¦\s+¦^(\w+)¦(?P<n>[a-z])(.)¦¦x*¦[^a-z]+¦\d{2}$¦(?i)http¦(a|b)?¦(¦\b")),
            'x' => quoted(self.one_of("-¦$1¦${1}x¦$1x¦$n$$¦$0$¦${¦$2")),
            'v' => quoted(self.one_of("1.2.3¦v1.30.1-gke.1¦1.20¦1¦0.0.3¦0.2.5¦2.0.0-rc.1+b¦1.2.3-01¦1.02.3¦x¦1.30.0-0")),
            'V' => {
                let mut part = || {
                    let operator = self.one_of("¦=¦!=¦>¦<¦>=¦<=¦~¦^¦>= ¦~>¦=>");
                    format!("{operator}{}", self.one_of("1.2.3¦1.20-0¦1¦1.x¦*¦0.2¦v1.30.1¦0.0.3¦1.2.x¦0¦2.0.0-rc.1¦1.30.x-0"))
                };
                let (first, second) = (part(), part());
                quoted(&[first.clone(), format!("{first}{}{second}", self.one_of(" ¦, ¦ || ¦ - "))][self.rng.usize(..2)])
            }
            'y' => format!("(toYaml {})", self.expression('a', depth)),
            'u' => {
                let parts = ["https://¦¦//¦mailto:¦s3:/", "¦¦me@¦a%20b:p%40@", "a.example¦a:80¦[::1]:1¦¦a:b", "¦/¦/a b/%41¦/%zz", "¦?a=1&b¦#f%20"];
                quoted(&parts.map(|part| self.one_of(part)).concat())
            }
            'U' => format!("(urlParse {})", self.expression('u', 0)),
            'd' => {
                let layouts = "2006-01-02¦T15:04:05Z07:00¦Jan _2 3:4:5 PM¦Monday January 06¦ MST -0700¦.000 002¦,999 -07¦ Month pm";
                quoted(&[self.one_of(layouts), self.one_of(layouts)].concat())
            }
            't' => self.one_of(
                "(toDate \"2006-01-02\" \"2024-02-29\")¦(toDate \"2006-01-02\" \"2023-02-29\")¦\
                 (toDate \"Jan 2 06 3:04PM\" \"Jul 4 76 9:05PM\" | dateModify \"-1.5h\")¦\
                 (toDate \"2006-01-02T15:04:05Z07:00\" \"2026-07-01T01:02:03.25+05:30\")¦\
                 ((toDate \"20060102\" \"20260131\").AddDate 0 1 1)",
            ).into(),
            'z' => quoted(self.one_of("UTC¦Asia/Kolkata¦America/New_York¦nowhere")),
            _ => quoted(self.one_of("{{ . }}¦plain¦{{ .a }}-{{ include \"helper\" . }}¦{{ define \"helper\" }}x{{ end }}{{ include \"helper\" 1 }}")),
        }
    }

    /// A call of a function whose result is of `kind`, with its last argument perhaps piped.
    pub(crate) fn call(&mut self, kind: char, depth: u32) -> String {
        let fitting: Vec<_> =
            FUNCTIONS.split('|').filter(|it| kind == 'a' || it.starts_with(kind)).collect();
        let (name, kinds) = self.pick(&fitting)[2..].split_once(' ').unwrap();
        let mut args: Vec<_> = kinds.chars().map(|kind| self.expression(kind, depth)).collect();
        match args.pop_if(|last| last != "nil" && self.rng.u8(..3) == 0) {
            Some(last) => format!("{last} | {name} {}", args.join(" ")),
            None => format!("{name} {}", args.join(" ")),
        }
    }

    fn action(&mut self, inside: &str) -> String {
        format!("{}{inside}{}", self.one_of("{{¦{{ ¦{{- ¦{{-\n"), self.one_of("}}¦ }}¦ -}}¦  -}}"))
    }

    /// Text, actions and blocks.
    pub(crate) fn block(&mut self, depth: u32, is_in_loop: bool) -> String {
        let (outer, mut out) = (self.variables, String::new());
        for _ in 0..self.rng.u8(1..4) {
            out += self.one_of("¦ ¦\n  ¦t ¦ {¦}}¦\r\n").trim_end_matches('{');
            let (value, variable) = (self.expression('a', 1), format!("$v{}", self.variables));
            let choice = self.rng.u8(..if depth == 0 { 6 } else { 10 });
            let inside = match choice {
                0 => self
                    .one_of(
                        ".¦/* a */¦.a¦(.).a.b¦template \"helper\" .¦template \"helper\"¦. | kindOf",
                    )
                    .into(),
                1 => format!("{variable} := {value}"),
                2 if self.variables > 0 => {
                    format!("$v{} = {value}", self.rng.usize(..self.variables))
                }
                3 if is_in_loop => self.one_of("break¦continue").into(),
                6 => format!("if {value}"),
                7 => format!("with {variable} := {value}"),
                8 | 9 => {
                    let over =
                        self.one_of("$.Values.l¦$.Values.m¦3¦(list)¦$.Values.missing¦$.Values.n");
                    format!("range {}{variable} := {over}", self.one_of("¦¦$k, "))
                }
                _ => value,
            };
            out += &self.action(&inside);
            self.variables += usize::from(matches!(choice, 1 | 7..));
            if choice >= 6 {
                out += &self.block(depth - 1, is_in_loop || choice > 7);
                if self.rng.bool() {
                    let other = [
                        format!("else {} {}", self.one_of("if¦if¦with"), self.expression('a', 0)),
                        "else".into(),
                    ];
                    let index = if choice > 7 { 1 } else { self.rng.usize(..2) };
                    out += &(self.action(&other[index]) + &self.block(depth - 1, is_in_loop));
                }
                out += &self.action("end");
                self.variables -= usize::from(choice > 6);
            }
        }
        self.variables = outer;
        out
    }
}
