//! Errors in a program, each pointing at its source.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// One file of a program.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// What errors call this file.
    pub name: &'a str,
    /// Datalog in Soufflé's syntax.
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn line(self, sources: &[Source]) -> usize {
        sources[self.file].text[..self.start].matches('\n').count() + 1
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Diagnostic {
    span: Span,
    message: String,
    help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Diagnostic { span, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Diagnostic { help: Some(help.into()), ..self }
    }

    pub fn unknown<'a>(span: Span, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let help = nearest(name, known).map(|near| format!("did you mean `{near}`?"));
        Diagnostic { span, message: format!("unknown {what} `{name}`"), help }
    }

    fn render(&self, sources: &[Source]) -> String {
        let source = sources[self.span.file];
        let snippet = Snippet::source(source.text)
            .path(source.name)
            .annotation(AnnotationKind::Primary.span(self.span.start..self.span.end));
        let mut group = Level::ERROR.primary_title(&self.message).element(snippet);
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}

/// Why a program was refused. It displays every error with its source line.
#[derive(Debug)]
pub struct CompileError(Vec<String>);

impl CompileError {
    pub(crate) fn new(mut diagnostics: Vec<Diagnostic>, sources: &[Source]) -> Self {
        // A component's error comes once for each of its instances.
        diagnostics.sort();
        diagnostics.dedup_by_key(|diagnostic| diagnostic.span);
        CompileError(diagnostics.iter().map(|diagnostic| diagnostic.render(sources)).collect())
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join("\n\n"))
    }
}

impl std::error::Error for CompileError {}

/// The known name that `name` is most likely a typo of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let tolerance = (name.chars().count() / 3).clamp(1, 8);
    known
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}
