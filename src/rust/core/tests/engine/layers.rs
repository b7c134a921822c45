//! Each module uses only those declared before it, so no cycle of imports joins two folders.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// `index` declares the modules of its folder, which the crate calls `prefix`.
fn assert_layered(index: &str, prefix: &str) {
    let index = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(index);
    let text = fs::read_to_string(&index).unwrap();
    let layers: Vec<&str> =
        text.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    assert!(layers.len() > 1);
    for (position, layer) in layers.iter().enumerate() {
        for file in sources(&index.with_file_name(layer)) {
            let code = fs::read_to_string(&file).unwrap();
            assert!(!code.contains(&format!("{prefix}::{{")), "{} groups imports", file.display());
            let is_top = file.parent() == index.parent()
                || file == index.with_file_name(layer).join("mod.rs");
            for later in &layers[position + 1..] {
                let is_used =
                    [":", ";"].iter().any(|end| code.contains(&format!("{prefix}::{later}{end}")))
                        || (is_top && code.contains(&format!("super::{later}::")));
                assert!(!is_used, "{} uses {later}", file.display());
            }
        }
    }
}

#[test]
fn the_crate_is_layered() {
    assert_layered("lib.rs", "crate");
}

#[test]
fn the_solvers_are_layered() {
    assert_layered("solve/mod.rs", "crate::solve");
}
