//! Carries out a batch's `.input`, `.output` and `.printsize`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use corollary_engine::{Action, Batch, Directive, Kind, Outcome, Program, Spelling};
use corollary_formats::{FactFile, Text};

use crate::{input, output};

fn layout(directive: &Directive) -> FactFile {
    let mut file = FactFile::default();
    [file.has_header, file.has_quotes] = ["headers", "rfc4180"].map(|key| directive.option(key) == Some("true"));
    file.delimiter = directive.option("delimiter").unwrap_or(if file.has_quotes { "," } else { "\t" }).into();
    file.places = directive.option("columns").map(|places| places.split(':').flat_map(str::parse).collect());
    file
}

fn path(program: &Program, directive: &Directive, folder: &Path, extension: &str) -> PathBuf {
    let usual = || format!("{}.{extension}", program.name(directive.relation));
    folder.join(directive.option("filename").map_or_else(usual, Into::into))
}

/// Gives a warning if it read the file as Soufflé does, where the author may have meant otherwise.
pub(super) fn read(
    program: &Program,
    directive: &Directive,
    folder: &Path,
    batch: &mut Batch,
) -> Result<Option<String>> {
    let (relation, place) = (directive.relation, &directive.place);
    let (name, bytes) = match (directive.option("IO"), path(program, directive, folder, "facts")) {
        (Some("stdin"), _) => ("stdin".into(), input::bytes(Path::new("-"))),
        (None | Some("file"), path) => (path.to_string_lossy().into_owned(), input::bytes(&path)),
        (Some(other), _) => anyhow::bail!("{place}: an input cannot have `IO={other}`"),
    };
    let (kinds, mut file) =
        (Vec::from_iter(program.columns(relation).iter().map(|column| column.kind)), layout(directive));
    file.has_empty_rows = matches!(kinds[..], [] | [Kind::Symbols]);
    let mut warning = None;
    let take = |line, cells: &[&str]| {
        if warning.is_none() && (cells.len() > kinds.len() || cells == [""]) {
            let what = if cells == [""] {
                "an empty line is read as the empty symbol"
            } else {
                "cells beyond the last column are ignored"
            };
            warning = Some(format!("{name}:{line}: {what}"));
        }
        batch.insert_text(relation, cells.iter().copied().take(kinds.len())).map_err(|error| error.to_string())
    };
    let is_compound = Vec::from_iter(kinds.iter().map(|&kind| kind == Kind::Terms));
    file.read(&Text::decode(&name, &bytes.context(place.clone())?)?, &is_compound, take)?;
    Ok(warning)
}

pub(super) fn write(program: &Program, directive: &Directive, folder: &Path, outcome: &Outcome) -> Result<()> {
    let (relation, io, file) = (directive.relation, directive.option("IO"), layout(directive));
    ensure!(io != Some("stdin"), "{}: an output cannot have `IO=stdin`", directive.place);
    let (name, columns) = (program.name(relation), program.columns(relation));
    let names = Vec::from_iter(columns.iter().map(|column| column.name.clone()));
    let is_text = Vec::from_iter(columns.iter().map(|column| column.kind != Kind::Numbers));
    let spelling = if file.has_quotes { Spelling::QuotedFile } else { Spelling::File };

    if directive.action == Action::PrintSize || io == Some("stdoutprintsize") {
        return output::print(|out| writeln!(out, "{name}\t{}", outcome.count(relation)));
    } else if io == Some("stdout") || folder == Path::new("-") {
        return output::print(|mut out| {
            writeln!(out, "---------------\n{name}")?;
            if (file.has_header || io.is_none()) && !names.is_empty() {
                file.write_row(&mut out, &names, &[])?;
            }
            writeln!(out, "===============")?;
            outcome.visit_text(relation, spelling, |cells| file.write_row(&mut out, cells, &is_text))?;
            writeln!(out, "===============")
        });
    }
    let path = path(program, directive, folder, "csv");
    let write = || -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, File::create(&path)?);
        if file.has_header {
            file.write_row(&mut out, &names, &[])?;
        }
        outcome.visit_text(relation, spelling, |cells| file.write_row(&mut out, cells, &is_text))?;
        out.flush()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
