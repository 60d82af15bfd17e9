//! Walks regorus's syntax tree. The parser limits its depth.

use regorus::unstable::{Expr, Literal, Query, Ref, Rule, RuleHead};

pub(crate) fn is_keyword(name: &str) -> bool {
    const KEYWORDS: &str =
        "as contains default else every false if import in not null package some true with";
    KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// A chain such as `data.a[x].b` as its first name and its keys. A computed key is `None`.
pub(crate) fn reference(expr: &Expr) -> Option<(&str, Vec<Option<&str>>)> {
    let (start, key) = match expr {
        Expr::Var { span, .. } => return Some((span.text(), Vec::new())),
        Expr::RefDot { refr, field, .. } => (refr, Some(field.0.text())),
        Expr::RefBrack { refr, index, .. } => (refr, literal(index)),
        _ => return None,
    };
    let (name, mut keys) = reference(start)?;
    keys.push(key);
    Some((name, keys))
}

/// The names in a chain, as far as they are written out.
pub(crate) fn names(expr: &Expr) -> Vec<&str> {
    let Some((name, keys)) = reference(expr) else { return Vec::new() };
    [name].into_iter().chain(keys.into_iter().map_while(|key| key)).collect()
}

/// The text, if `expr` is a string.
pub(crate) fn literal(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::String { value, .. } | Expr::RawString { value, .. } => {
            value.as_string().ok().map(|text| &**text)
        }
        _ => None,
    }
}

/// What a rule defines, and its number of arguments if that is a function.
pub(crate) fn head(rule: &Rule) -> (&Expr, Option<usize>) {
    match rule {
        Rule::Spec { head: RuleHead::Func { refr, args, .. }, .. } => (refr, Some(args.len())),
        Rule::Spec { head: RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. }, .. } => {
            (refr, None)
        }
        Rule::Default { refr, args, .. } => (refr, Some(args.len()).filter(|count| *count > 0)),
    }
}

/// Calls `visit` for each expression in `rule`. Of a chain it gets the whole and the keys, and of a
/// call the whole and the arguments.
pub(crate) fn walk<'r>(rule: &'r Rule, visit: &mut dyn FnMut(&'r Expr)) {
    let (head, bodies) = match rule {
        Rule::Default { value, .. } => return expression(value, visit),
        Rule::Spec { head, bodies, .. } => (head, bodies),
    };
    let (defined, value) = match head {
        RuleHead::Set { refr, key, .. } => (refr, key.as_ref()),
        RuleHead::Compr { refr, assign, .. } | RuleHead::Func { refr, assign, .. } => {
            (refr, assign.as_ref().map(|it| &it.value))
        }
    };
    keys(defined, visit);
    value.into_iter().for_each(|value| expression(value, visit));
    for body in bodies {
        body.assign.iter().for_each(|it| expression(&it.value, visit));
        query(&body.query, visit);
    }
}

/// [`walk`] for one body.
pub(crate) fn query<'r>(body: &'r Query, visit: &mut dyn FnMut(&'r Expr)) {
    for statement in &body.stmts {
        statement.with_mods.iter().for_each(|with| expression(&with.r#as, visit));
        match &statement.literal {
            Literal::SomeVars { .. } => {}
            Literal::SomeIn { key, value, collection, .. } => {
                key.iter().chain([value, collection]).for_each(|part| expression(part, visit));
            }
            Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => expression(expr, visit),
            Literal::Every { domain, query: inner, .. } => {
                expression(domain, visit);
                query(inner, visit);
            }
        }
    }
}

fn keys<'r>(chain: &'r Expr, visit: &mut dyn FnMut(&'r Expr)) {
    match chain {
        Expr::Var { .. } => {}
        Expr::RefDot { refr, .. } => keys(refr, visit),
        Expr::RefBrack { refr, index, .. } => {
            keys(refr, visit);
            expression(index, visit);
        }
        start => expression(start, visit),
    }
}

/// [`walk`] for one expression.
pub(crate) fn expression<'r>(expr: &'r Expr, visit: &mut dyn FnMut(&'r Expr)) {
    visit(expr);
    let (terms, body) = match expr {
        Expr::RefDot { .. } | Expr::RefBrack { .. } => return keys(expr, visit),
        Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. } => {
            (vec![term], query)
        }
        Expr::ObjectCompr { key, value, query, .. } => (vec![key, value], query),
        _ => return operands(expr).into_iter().for_each(|operand| expression(operand, visit)),
    };
    terms.into_iter().for_each(|term| expression(term, visit));
    query(body, visit);
}

/// The expressions that `expr` is made of. A comprehension has none, since it has its own scope.
pub(crate) fn operands(expr: &Expr) -> Vec<&Ref<Expr>> {
    match expr {
        Expr::Array { items, .. } | Expr::Set { items, .. } | Expr::Call { params: items, .. } => {
            items.iter().collect()
        }
        Expr::Object { fields, .. } => fields.iter().flat_map(|it| [&it.1, &it.2]).collect(),
        Expr::UnaryExpr { expr: operand, .. } | Expr::RefDot { refr: operand, .. } => vec![operand],
        Expr::RefBrack { refr: lhs, index: rhs, .. }
        | Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership { key, value, collection, .. } => {
            key.iter().chain([value, collection]).collect()
        }
        _ => Vec::new(),
    }
}
