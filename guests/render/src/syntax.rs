//! Checks a template's syntax tree, and notes what `rewrite` must change in it.

use std::{collections::BTreeMap, ops::Range};

use minijinja::{
    machinery::{
        self, Token,
        ast::{BinOpKind, Call, CallArg, Expr, Macro, Stmt},
    },
    syntax::SyntaxConfig,
};
use plimsoll_sdk::{Diagnostic, contract::suggest::did_you_mean};

use crate::{explain, hints, output, rewrite::File};

/// The parser and the compiler recurse, on a stack that the host keeps small.
const MAX_BRACKETS: usize = 32;
const MAX_EXPRESSION_DEPTH: usize = 100;

/// The names that a template may use.
pub(crate) struct Known<'a> {
    pub(crate) filters: Vec<&'static str>,
    pub(crate) tests: Vec<&'static str>,
    pub(crate) templates: Vec<&'a str>,
}

/// The byte offsets in a template that `rewrite` and error messages need.
#[derive(Default)]
pub(crate) struct Outline {
    /// Where each call that may return a block ends.
    pub(crate) call_ends: Vec<usize>,
    /// Where each call of the function `namespace` starts. The variable `namespace` shadows it.
    pub(crate) namespace_calls: Vec<usize>,
    /// Each chain of `~`, from its start to its end.
    pub(crate) concatenations: BTreeMap<usize, usize>,
    /// The path of the value that the filter at each offset is applied to.
    pub(crate) subjects: BTreeMap<usize, String>,
}

impl Outline {
    pub(crate) fn of(
        file: &File,
        syntax: &SyntaxConfig,
        known: &Known,
    ) -> Result<Self, Vec<Diagnostic>> {
        check_tokens(file, syntax).map_err(|problem| vec![problem])?;
        let root = machinery::parse(&file.text, &file.path, syntax.clone())
            .map_err(|error| vec![explain::syntax_error(file, &error)])?;
        let mut visitor =
            Visitor { file, known, outline: Self::default(), problems: Vec::new(), depth: 0 };
        visitor.statement(&root);
        if visitor.problems.is_empty() { Ok(visitor.outline) } else { Err(visitor.problems) }
    }
}

fn check_tokens(file: &File, syntax: &SyntaxConfig) -> Result<(), Diagnostic> {
    if let Some(offset) = file.text.find(output::MARKS) {
        let message = "the characters U+FDD0 to U+FDD2 cannot stand in a template";
        return Err(Diagnostic::new(message).at(file.position(offset)));
    }
    let (mut depth, mut after_colon) = (0_usize, false);
    for (token, span) in
        machinery::tokenize(&file.text, false, syntax.clone()).map_while(Result::ok)
    {
        let follows_key = after_colon;
        after_colon = matches!(token, Token::TemplateData(text) if text.ends_with(':'));
        match token {
            // Helm charts write `{{-` here, since `nindent` puts the line break back.
            Token::VariableStart if follows_key && starts_line(&file.text[..bytes(span).start]) => {
                return Err(Diagnostic::new("`{{-` joins the value to the key above it")
                    .at(file.position(bytes(span).start))
                    .with_help("write `{{`: maps, lists and macros are indented for you"));
            }
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
        if depth > MAX_BRACKETS {
            let message = format!("brackets nest more than {MAX_BRACKETS} deep");
            return Err(Diagnostic::new(message).at(file.position(bytes(span).start)));
        }
    }
    Ok(())
}

fn starts_line(before: &str) -> bool {
    before.trim_end_matches(' ').ends_with('\n')
}

pub(crate) fn bytes(span: machinery::Span) -> Range<usize> {
    span.start_offset as usize..span.end_offset as usize
}

struct Visitor<'a> {
    file: &'a File,
    known: &'a Known<'a>,
    outline: Outline,
    problems: Vec<Diagnostic>,
    depth: usize,
}

impl Visitor<'_> {
    fn refuse(&mut self, span: machinery::Span, message: String, help: Option<String>) {
        let position = Some(self.file.position(bytes(span).start));
        self.problems.push(Diagnostic { message, position, help });
    }

    fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Template(it) => self.statements(&it.children),
            Stmt::EmitExpr(it) => self.expression(&it.expr),
            Stmt::ForLoop(it) => {
                self.expressions([&it.iter].into_iter().chain(&it.filter_expr));
                self.statements(&it.body);
                self.statements(&it.else_body);
            }
            Stmt::IfCond(it) => {
                self.expression(&it.expr);
                self.statements(&it.true_body);
                self.statements(&it.false_body);
            }
            Stmt::WithBlock(it) => {
                self.expressions(it.assignments.iter().map(|(_, value)| value));
                self.statements(&it.body);
            }
            Stmt::Set(it) => self.expression(&it.expr),
            Stmt::SetBlock(it) => {
                self.expressions(&it.filter);
                self.statements(&it.body);
            }
            Stmt::FilterBlock(it) => {
                self.expression(&it.filter);
                self.statements(&it.body);
            }
            Stmt::AutoEscape(it) => {
                let help = Some(hints::NO_ESCAPING.into());
                self.refuse(it.span(), "`autoescape` is not available".into(), help);
            }
            Stmt::Block(it) => self.statements(&it.body),
            Stmt::Import(it) => self.template_name(&it.expr),
            Stmt::FromImport(it) => self.template_name(&it.expr),
            Stmt::Extends(it) => self.template_name(&it.name),
            Stmt::Include(it) if it.ignore_missing => self.expression(&it.name),
            Stmt::Include(it) => self.template_name(&it.name),
            Stmt::Macro(it) => self.definition(it),
            Stmt::CallBlock(it) => {
                self.call(&it.call);
                self.definition(&it.macro_decl);
            }
            Stmt::Do(it) => self.call(&it.call),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
        }
    }

    fn definition(&mut self, definition: &Macro) {
        self.expressions(&definition.defaults);
        self.statements(&definition.body);
    }

    fn template_name(&mut self, name: &Expr) {
        if let Expr::Const(constant) = name
            && let Some(text) = constant.value.as_str()
            && !self.known.templates.contains(&text)
        {
            let help = did_you_mean(text, self.known.templates.iter().copied())
                .unwrap_or_else(|| "name it by its path below `templates/`".into());
            let message = format!("there is no template `{}`", text.escape_debug());
            self.refuse(name.span(), message, Some(help));
        }
        self.expression(name);
    }

    fn expressions<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr<'e>>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    fn call(&mut self, call: &Call) {
        if let Expr::Var(name) = &call.expr
            && name.id == "namespace"
        {
            self.outline.namespace_calls.push(bytes(name.span()).start);
        }
        self.expression(&call.expr);
        self.arguments(&call.args);
    }

    fn arguments(&mut self, arguments: &[CallArg]) {
        use CallArg::{Kwarg, KwargSplat, Pos, PosSplat};
        for Pos(it) | Kwarg(_, it) | PosSplat(it) | KwargSplat(it) in arguments {
            self.expression(it);
        }
    }

    fn expression(&mut self, expression: &Expr) {
        if self.depth == MAX_EXPRESSION_DEPTH {
            let message =
                format!("an expression chains more than {MAX_EXPRESSION_DEPTH} operations");
            if !self.problems.iter().any(|problem| problem.message == message) {
                self.refuse(expression.span(), message, Some("split it with `{% set %}`".into()));
            }
            return;
        }
        self.depth += 1;
        let span = bytes(expression.span());
        match expression {
            Expr::Var(_) | Expr::Const(_) => {}
            Expr::Slice(it) => {
                self.expression(&it.expr);
                self.expressions([&it.start, &it.stop, &it.step].into_iter().flatten());
            }
            Expr::UnaryOp(it) => self.expression(&it.expr),
            Expr::BinOp(it) => {
                if matches!(it.op, BinOpKind::Concat) {
                    // The whole chain is visited first, and its left parts start at the same
                    // offset.
                    self.outline.concatenations.entry(span.start).or_insert(span.end);
                }
                self.expressions([&it.left, &it.right]);
            }
            Expr::Compare(it) => {
                self.expressions([&it.expr].into_iter().chain(it.ops.iter().map(|op| &op.expr)));
            }
            Expr::IfExpr(it) => {
                self.expressions([&it.test_expr, &it.true_expr].into_iter().chain(&it.false_expr));
            }
            Expr::Filter(it) => {
                if !self.known.filters.contains(&it.name) {
                    let help = hints::filter(it.name, &self.known.filters);
                    self.refuse(it.span(), format!("there is no filter `{}`", it.name), help);
                }
                self.expressions(&it.expr);
                self.arguments(&it.args);
                if self.problems.is_empty() {
                    self.outline.subjects.extend(path(expression).map(|path| (span.start, path)));
                }
            }
            Expr::Test(it) => {
                if !self.known.tests.contains(&it.name) {
                    let help = did_you_mean(it.name, self.known.tests.iter().copied());
                    self.refuse(it.span(), format!("there is no test `{}`", it.name), help);
                }
                self.expression(&it.expr);
                self.arguments(&it.args);
            }
            Expr::GetAttr(it) => self.expression(&it.expr),
            Expr::GetItem(it) => self.expressions([&it.expr, &it.subscript_expr]),
            Expr::Call(it) => {
                self.outline.call_ends.push(span.end);
                self.call(it);
            }
            Expr::List(it) => self.expressions(&it.items),
            Expr::Tuple(it) => self.expressions(&it.items),
            Expr::Map(it) => self.expressions(it.keys.iter().chain(&it.values)),
        }
        self.depth -= 1;
    }
}

/// The variable and fields that an expression starts from, such as `values.image.tag`.
fn path(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Var(it) => Some(it.id.into()),
        Expr::GetAttr(it) => Some(format!("{}.{}", path(&it.expr)?, it.name)),
        Expr::GetItem(it) => match &it.subscript_expr {
            Expr::Const(key) => Some(format!("{}[{:?}]", path(&it.expr)?, key.value)),
            key => Some(format!("{}[{}]", path(&it.expr)?, path(key)?)),
        },
        Expr::Filter(it) => path(it.expr.as_ref()?),
        _ => None,
    }
}
