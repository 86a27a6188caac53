//! Small crates that show what the check catches, and what it allows.

use std::path::Path;

use crate::cycles;
use crate::source::Crate;

fn cycles_in(files: &[(&str, &str)]) -> Vec<String> {
    let read = |path: &Path| files.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| text.to_string());
    cycles::find(&Crate::parse(Path::new("lib.rs"), &read))
}

/// The first line of each cycle of a crate in which `b` uses `a`. `root` is the rest of its `lib.rs`.
fn cycles_with(root: &str, a: &str) -> Vec<String> {
    let b = "use crate::a::A; pub struct B; #[macro_export] macro_rules! shout { () => {} }";
    let cycles = cycles_in(&[("lib.rs", &format!("mod a; mod b; mod c {{}} {root}")), ("a.rs", a), ("b.rs", b)]);
    cycles.iter().map(|cycle| cycle.lines().next().unwrap().into()).collect()
}

#[test]
fn a_cycle_is_named_with_one_import_for_each_edge() {
    let cycles = cycles_in(&[
        ("lib.rs", "mod a; mod b; #[path = \"other/third.rs\"] mod c;"),
        ("a.rs", "mod inner;"),
        ("a/inner.rs", "\nuse crate::b::B;\nuse crate::b::Other;"),
        ("b/mod.rs", "use crate::{\n    b::Own,\n    c::C,\n};"),
        ("other/third.rs", "fn f() { crate::a::g() }"),
    ]);
    let edges = "a uses b at a/inner.rs:2\n  b uses c at b/mod.rs:3\n  c uses a at other/third.rs:1";
    assert_eq!(cycles, [format!("a -> b -> c -> a\n  {edges}")]);
}

#[test]
fn each_way_to_name_another_module_is_caught() {
    for a in [
        "use crate::b::B;",
        "use crate::b;",
        "use crate::b::*;",
        "use crate::{c, b::{self as other}};",
        "use super::b::B;",
        "mod inner { use super::super::b::B; }",
        "fn f() { use crate::b::B; }",
        "fn f() { crate::b::g(); }",
        "fn f(_: Vec<crate::b::B>) {}",
        "impl crate::b::Trait for A {}",
        "fn f() { println!(\"{}\", (1, crate::b::g())); }",
        "macro_rules! m { () => { $crate::b::g() } }",
        "m! { use crate::{c, b::B}; }",
        "fn f() { crate::shout!(); }",
        "struct A { #[arg(value_parser = crate::b::parse)] x: u8 }",
        "struct A { #[serde(with = \"crate::b\")] x: u8 }",
        "use super::*; fn f() { b::g() }",
    ] {
        assert_eq!(cycles_with("", a), ["a -> b -> a"], "{a}");
    }
}

#[test]
fn a_re_export_counts_for_the_module_that_it_comes_from() {
    for (root, a) in [
        ("pub use b::B;", "use crate::B;"),
        ("pub use self::b::{B as Renamed};", "fn f(_: super::Renamed) {}"),
        ("use crate::b::inner; use inner::Deep;", "use crate::Deep;"),
        ("pub use c::*; pub use b::*;", "use crate::B;"),
    ] {
        assert_eq!(cycles_with(root, a), ["a -> b -> a"], "{root}");
    }
}

#[test]
fn an_item_of_the_root_counts_only_if_it_uses_modules() {
    for root in ["struct Root(b::B);", "use b::B; struct Root(B);", "struct Root; impl Root { fn f() { b::g() } }"] {
        assert_eq!(cycles_with(root, "use crate::Root;"), ["a -> Root -> b -> a"], "{root}");
    }
    for root in ["struct Root; fn main() { a::f(); b::g() }", "struct Root; impl Root { fn f(b: u8) -> u8 { b } }"] {
        assert_eq!(cycles_with(root, "use crate::Root;"), [""; 0], "{root}");
    }
}

#[test]
fn what_does_not_lead_back_is_allowed() {
    for a in [
        "use crate::c::C;",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "#[cfg(test)] mod tests;",
        "mod b {} mod inner { use super::b::B; }",
        "use other::b::B;",
        "use crate::log;",
        "/// See [`crate::b::B`].\nfn f() -> &'static str { \"crate::b::B\" }",
    ] {
        assert_eq!(cycles_with("pub use b::B; use log::log;", a), [""; 0], "{a}");
    }
}
