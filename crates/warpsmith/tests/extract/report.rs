//! The HTML report, opened in a real browser.

use std::io::Write;
use std::process::Command;

use warpsmith_tests::carriers;
use warpsmith_tests::payloads::small_png;

use crate::{Desk, photo};

const MARKUP: &str = "</pre><script>document.title='run'</script><img src=x onerror=alert(1)> is only some hidden text";

/// Loads the report in a frame, and prints what the browser made of it. A few pixels of one plane are read back.
const PROBE: &str = r#"<iframe src="report.html" onload="
    const page = this.contentDocument, images = [...page.images];
    const plane = images.find(image => image.alt == 'blue 3'), canvas = document.createElement('canvas').getContext('2d');
    canvas.drawImage(plane, 0, 0);
    document.body.textContent = JSON.stringify({
        title: page.title, scripts: page.scripts.length, images: images.length,
        broken: images.filter(image => !image.naturalWidth).length, areas: page.querySelectorAll('.area').length,
        literal: page.body.innerText.includes('onerror=alert(1)> is only some hidden text'),
        row: [...canvas.getImageData(0, 40, 8, 1).data].filter((_, index) => index % 4 == 0).join(' '),
    });
"></iframe>"#;

#[test]
fn the_page_shows_findings_and_planes_and_runs_nothing() {
    let (desk, mut picture) = (Desk::new(), photo(1));
    picture.hide("b1,rgb,lsb,xy", 0, MARKUP.as_bytes());
    picture.hide("b0x02,rgb,lsb,xy", 3000, &small_png(1));
    picture.hide("b0x08,b,lsb,xy", 40 * picture.width, &[0b1011_0001]);
    desk.put("<b>.png", &carriers::png(&picture)).put("probe.html", PROBE.as_bytes());
    assert_eq!(desk.extract(["<b>.png", "--report", "report.html"]).code, 0);
    let page = std::fs::read_to_string(desk.path("report.html")).unwrap();
    assert!(!page.contains("<script") && !page.contains("<b>") && !page.contains("http:"));

    let browser = std::env::var("WARPSMITH_BROWSER").ok();
    let mut command = Command::new(browser.as_deref().unwrap_or("chromium"));
    command.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    command.args(["--disable-sync", "--allow-file-access-from-files", "--dump-dom"]);
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&desk.path("").metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    let output = command
        .arg(format!("--user-data-dir={}", desk.path("profile").display()))
        .arg(desk.path("probe.html"))
        .output();
    if output.is_err() && browser.is_none() {
        writeln!(
            std::io::stderr(),
            "SKIPPED opening the report: install chromium, or name a browser in WARPSMITH_BROWSER"
        )
        .unwrap();
        return;
    }
    let seen = String::from_utf8(output.unwrap().stdout).unwrap();
    let expected = r#"{"title":"warpsmith report","scripts":0,"images":26,"broken":0,"areas":2,"literal":true,"row":"255 0 255 255 0 0 0 255"}"#;
    assert!(seen.contains(expected), "{seen}");
}
