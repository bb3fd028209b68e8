//! The page for kernel authors shows the tutorial's own code. `.ci/tutorial` builds and runs that.

use std::fs;
use std::path::Path;

#[test]
fn each_listing_is_part_of_the_file_that_is_linked_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let read = |path: &str| fs::read_to_string(root.join(path)).unwrap().replace("\r\n", "\n");
    let page = read("docs/libraries/kernels.md");
    let pieces: Vec<_> = page.split("```").collect();
    let mut listings = 0;
    for [prose, block] in pieces.as_chunks().0 {
        let Some(("rust" | "toml", code)) = block.split_once('\n') else { continue };
        let link = prose.rsplit_once("](../../").and_then(|(_, rest)| rest.split_once(')'));
        let (path, _) = link.unwrap_or_else(|| panic!("no file is linked before\n{code}"));
        assert!(read(path).contains(code), "{path} does not have\n{code}");
        listings += 1;
    }
    assert!(listings > 0);
}
