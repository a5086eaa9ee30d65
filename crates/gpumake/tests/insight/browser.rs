//! Opens a page in headless Chromium and asks it questions.

use serde_json::Value;

use crate::support::Sandbox;

const HELPERS: &str = r#"
    const one = (selector) => document.querySelector(selector);
    const texts = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
    const hasColour = (canvas, colour) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const [red, green, blue] = colour.match(/\w\w/g).map((digits) => parseInt(digits, 16));
        return data.some((_, at) => at % 4 === 0 && data[at] === red && data[at + 1] === green && data[at + 2] === blue);
    };"#;

/// What the JavaScript function body `script` returns once the page has drawn itself.
#[track_caller]
pub(crate) fn ask(sandbox: &Sandbox, page: &str, script: &str) -> Value {
    let probe = format!(
        "<script>
        addEventListener('error', (event) => {{ document.title = event.message; }});
        addEventListener('load', () => {{
            {HELPERS}
            const answer = JSON.stringify((() => {{ {script} }})());
            const bytes = new TextEncoder().encode(answer).join(',');
            document.documentElement.replaceChildren(`ANSWER[${{bytes}}]`);
        }});
        </script>"
    );
    sandbox.write("probed.html", format!("{page}{probe}"));
    let mut chromium = sandbox.command("chromium");
    // Chromium's own sandbox cannot start in most containers, and the page is the test's own.
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--window-size=1300,900",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    let result = chromium
        .arg("--dump-dom")
        .arg(sandbox.path("probed.html"))
        .assert()
        .success();
    let document = String::from_utf8_lossy(&result.get_output().stdout);
    let answer = document
        .split_once(">ANSWER")
        .and_then(|(_, rest)| rest.split_once('<'));
    let (bytes, _) = answer.unwrap_or_else(|| panic!("the script failed: {document:.600}"));
    serde_json::from_slice(&serde_json::from_str::<Vec<u8>>(bytes).unwrap()).unwrap()
}
