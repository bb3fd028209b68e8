//! The HTML report, opened in a real browser.

use std::io::Write;
use std::process::Command;

use warpsmith_tests::payloads::{small_png, tar, zip_of};
use warpsmith_tests::{carriers, sounds};

use crate::{Desk, photo};

const MARKUP: &str = "</pre><script>document.title='run'</script><img src=x onerror=alert(1)> is only some hidden text";

/// Loads the report in a frame of each width, and prints what the browser made of it. A few pixels of one plane are
/// read back.
const PROBE: &str = r#"<script>
    function probe(frame) {
        const page = frame.contentDocument, images = [...page.images], all = name => [...page.querySelectorAll(name)];
        all('details').forEach(details => details.open = true);
        const plane = images.find(image => image.alt == 'plane:b3'), canvas = document.createElement('canvas').getContext('2d');
        canvas.drawImage(plane, 0, 0);
        const top = element => element.getBoundingClientRect().top;
        const lines = all('.line').sort((a, b) => top(a) - top(b));
        document.body.append(JSON.stringify({
            width: frame.width, scripts: page.scripts.length, broken: images.filter(image => !image.naturalWidth).length,
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            summary: lines.map(line => line.innerText.slice(0, 7)).join(),
            summaryIsFirst: all('section').every(section => top(section) > top(lines.at(-1))),
            linked: lines.every(line => page.querySelector(line.firstChild.hash)),
            areas: all('.area').length, nestedPlanes: all('.tree .tree img[alt="plane:b3"]').length,
            hertz: page.querySelector('.hertz').firstChild.innerText,
            literal: page.body.innerText.includes('onerror=alert(1)> is only some hidden text'),
            row: [...canvas.getImageData(0, 40, 8, 1).data].filter((_, index) => index % 4 == 0).join(' '),
        }));
    }
</script><iframe src="report.html" width="1200" onload="probe(this)"></iframe>
<iframe src="report.html" width="360" onload="probe(this)"></iframe>"#;

#[test]
fn the_page_has_flags_first_fits_any_width_and_runs_nothing() {
    let (desk, mut picture) = (Desk::new(), photo(1));
    picture.hide("b1,rgb,lsb,xy", 0, MARKUP.as_bytes());
    picture.hide("b0x02,rgb,lsb,xy", 3000, &small_png(1));
    picture.hide("b0x08,b,lsb,xy", 40 * picture.width, &[0b1011_0001]);
    let inner =
        zip_of(&[("photo.png", &carriers::png(&photo(2))), (&"long".repeat(40), b"flag{at_the_top_of_the_page}")]);
    desk.put("<b>.png", &carriers::png(&picture)).put("it's.tar", &tar(&[("inner.zip", &inner)]));
    desk.put("tun.wav", &sounds::wav(&[&sounds::tune(4, 1)], 0.01)).put("probe.html", PROBE.as_bytes());
    assert_eq!(desk.extract(["tun.wav", "<b>.png", "it's.tar", "--report", "report.html"]).code, 0);
    let page = std::fs::read_to_string(desk.path("report.html")).unwrap();
    assert!(!page.contains("<script") && !page.contains("<b>") && !page.contains("http:"));
    assert!(page.contains(r"warpsmith extract '<bdi>it'\''s.tar</bdi>' --steps 'member:inner.zip | member:long"));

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
    let expected = concat!(
        r#""scripts":0,"broken":0,"overflow":0,"summary":"it's.ta,&lt;b&gt;.png,tun.wav","summaryIsFirst":true,"#,
        r#""linked":true,"areas":2,"nestedPlanes":1,"hertz":"4.0 kHz","literal":true,"row":"255 0 255 255 0 0 0 255"}"#,
    );
    assert!([1200, 360].iter().all(|width| seen.contains(&format!(r#"{{"width":"{width}",{expected}"#))), "{seen}");
}
