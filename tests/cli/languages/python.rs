use std::sync::OnceLock;

use super::Language;

static PYTHON: Language = Language {
    example: "examples/unique-hosts-python",
    guide: "docs/guides/guest-in-python.md",
    extension: "py",
    build: "componentize-py",
    built: OnceLock::new(),
};

#[test]
fn passes_the_examples_cases() {
    PYTHON.passes_the_examples_cases();
}

#[test]
fn has_no_clock_randomness_files_or_network() {
    let no_clock = "error: RuntimeError: a guest has no clock";
    let no_randomness = "error: NotImplementedError: a guest has no randomness";
    let no_files = "error: FileNotFoundError: a guest has no files";
    PYTHON.gives(&[
        ("time.time()", no_clock),
        ("time.sleep(1)", no_clock),
        ("datetime.date.today()", no_clock),
        ("secrets.token_hex()", no_randomness),
        ("uuid.uuid4()", no_randomness),
        ("open('objects.yaml')", no_files),
        ("pathlib.Path('objects.yaml').read_text()", no_files),
        ("import xml", "error: ModuleNotFoundError: `xml` is not in the guest"),
        ("raw_time()", "trap: trapped"),
        ("datetime.datetime.now()", "trap: trapped"),
        ("raw_urandom(1)", "trap: trapped"),
        ("random.Random()", "trap: trapped"),
        ("raw_open('objects.yaml')", "trap: trapped"),
        ("result = os.path.exists('objects.yaml'), list(os.environ)", "(False, [])"),
        ("print('lost'); logging.error('lost'); warnings.warn('lost'); result = 1", "1"),
    ]);
    PYTHON.cannot_connect("socket.socket().connect(('127.0.0.1', PORT))");
}

#[test]
fn gives_the_same_answers_and_keeps_nothing_between_calls() {
    PYTHON.repeats(&[
        "result = random.random(), random.random()",
        "result = hash('text'), list(set('abcdefgh'))",
    ]);
    let count = "sys.calls = getattr(sys, 'calls', 0) + 1; result = sys.calls";
    PYTHON.gives(&[(count, "1"); 3]);
    assert!(!PYTHON.is_snapshotted(), "the guide says otherwise");
}

#[test]
fn a_limit_is_a_fault_and_the_next_call_succeeds() {
    PYTHON.runs_out_of_fuel("while True: pass", "result = 1");
    PYTHON.gives(&[
        ("all = []\nwhile True: all.append(bytes(1 << 24))", "memory: ran out of memory"),
        ("result = len(bytes(1 << 27))", "134217728"),
        ("def f(): f()\nf()", "error: RecursionError"),
        ("json.loads('[' * 100_000)", "stack: overflowed"),
        ("def f(n): return n and f(n - 1) + 1\nresult = f(900)", "900"),
    ]);
}

#[test]
fn the_standard_library_works() {
    let cases = [
        (r"re.match(r'(?P<name>\w+):\N{DIGIT ONE}', 'é:1')['name']", "é"),
        ("len(json.dumps(json.loads('[' * 200 + ']' * 200)))", "400"),
        ("datetime.datetime.strptime('31 Jan 2030', '%d %b %Y')", "2030-01-31 00:00:00"),
        ("datetime.datetime.fromisoformat('2030-01-31T00:00Z').timestamp()", "1896048000.0"),
        ("dataclasses.make_dataclass('Port', ['number'], frozen=True)(80)", "Port(number=80)"),
        ("typing.NamedTuple('Port', [('number', int)])(80)", "Port(number=80)"),
        ("enum.StrEnum('Kind', ['POD'])('pod').name", "POD"),
        ("collections.Counter('aab').most_common(1)", "[('a', 2)]"),
        ("copy.deepcopy([decimal.Decimal('1.1') * 3])", "[Decimal('3.3')]"),
        ("ipaddress.ip_address('10.0.0.1') in ipaddress.ip_network('10.0.0.0/8')", "True"),
        ("fnmatch.fnmatch(urllib.parse.urlsplit('https://a.example').hostname, 'a.*')", "True"),
        ("tomllib.loads('a = 1')['a'], *csv.reader(['b,c'])", "(1, ['b', 'c'])"),
        (
            "base64.b64decode('77u/aGk=').decode('utf-8-sig'), 'é'.encode('idna')",
            "('hi', b'xn--9ca')",
        ),
        ("hmac.new(b'k', b'm', 'sha256').hexdigest()[:8]", "b60090e3"),
        ("uuid.uuid5(uuid.NAMESPACE_DNS, 'a').hex[:8]", "4f3f2898"),
        ("gc.collect() >= 0", "True"),
    ];
    let codes = cases.map(|(expression, _)| format!("result = {expression}"));
    assert_eq!(PYTHON.run(&codes.each_ref().map(String::as_str)), cases.map(|(_, result)| result));
}

#[test]
fn a_rule_cannot_answer_without_a_fact_that_it_asked_for() {
    let query = "{'type': 'kind', 'apiVersion': 'plimsoll.dev/v1alpha1', 'kind': 'Clock'}";
    let code = format!("try: result = facts.get({query})['unixSeconds'] > 0\nexcept: result = 0");
    PYTHON.gives(&[(&code, "True")]);
}

#[test]
fn an_exception_says_what_happened_and_where() {
    let line = include_str!("probe.py").lines().position(|line| line.contains("exec(")).unwrap();
    let at = |message: &str| format!("error: failed: app.py:{}: {message}", line + 1);
    let outcomes = PYTHON.run(&["{}['spec']", "sys.exit(3)", r"raise ValueError('\ud800')"]);
    assert_eq!(outcomes, ["KeyError: 'spec'", "SystemExit: 3", "ValueError: ?"].map(at));
    PYTHON.hides_a_secret("raise ValueError('cannot use ' + request['object']['data']['token'])");
}
