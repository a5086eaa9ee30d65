//! `gpumake report` writes a page that works in a browser, and a trace.

use std::time::{Duration, SystemTime};

use gpumake_engine::Cause;
use gpumake_engine::journal::{Entry, Outcome, Remark, StageRecord, Verdict};
use gpumake_report::build::Build;
use gpumake_report::kernels::{Launch, Survey};
use gpumake_report::page::Report;
use serde_json::{Value, json};

use crate::amd::samples::{compile, sources};
use crate::browser::ask;
use crate::samples::{SMALL, assert_contains, printed, resources_cubin};
use crate::support::Sandbox;
use crate::support::clang::Clang;

const STAGES: [&str; 5] = ["preprocess", "cicc", "ptxas", "fatbinary", "host"];

/// A job whose stages take a second each, from `start`.
fn job(name: &str, start: u64) -> Entry {
    let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    let step = |(offset, stage): (u64, &str)| StageRecord {
        stage: stage.to_owned(),
        variant: String::new(),
        outcome: Outcome::Ran,
        started: at(start + offset),
        elapsed: Duration::from_secs(1),
        cpu: Duration::from_secs(1),
        peak_memory: 1 << 20,
        saved: Duration::ZERO,
    };
    Entry {
        version: 1,
        build: None,
        subject: name.into(),
        directory: "/project".into(),
        outputs: Vec::new(),
        started: at(start),
        elapsed: Duration::from_secs(5),
        saved: Duration::ZERO,
        attempts: Duration::ZERO,
        remarks: Vec::new(),
        verdict: Verdict::Built,
        downloaded: false,
        causes: vec![Cause::FirstBuild],
        stages: (0..).zip(STAGES).map(step).collect(),
    }
}

#[test]
fn a_real_build_fills_the_page_and_the_trace() {
    let sandbox = Sandbox::new();
    let name = "a<b>&c.cu";
    sandbox.write(name, SMALL);
    printed(
        &sandbox,
        &["nvcc", "-cubin", "-arch=sm_90", name, "-o", "k.cubin"],
        0,
    );
    let text = printed(&sandbox, &["report", "--trace", "trace.json"], 0);
    assert_contains(&text, "Wrote gpumake-report.html");

    let page = sandbox.read_text("gpumake-report.html");
    let script = "return {
        slowest: texts('#slowest td').slice(0, 2),
        kernel: texts('#kernels td').slice(0, 2),
        cause: texts('#causes td')[0],
        critical: texts('#critical td:nth-child(2)').length > 0,
        drawn: STAGE_COLOURS.some((colour) => hasColour(one('canvas'), colour)),
        fetched: performance.getEntriesByType('resource').length,
    }";
    let expected = json!({
        "slowest": [name, "built"],
        "kernel": ["fill", "sm_90"],
        "cause": "first build of this output",
        "critical": true,
        "drawn": true,
        "fetched": 0,
    });
    assert_eq!(ask(&sandbox, &page, script), expected);

    let trace: Value = serde_json::from_slice(&sandbox.read("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let spans: Vec<_> = events.iter().filter(|event| event["ph"] == "X").collect();
    let report = sandbox.json(&["report", "--json"]);
    assert_eq!(
        spans.len(),
        report["timeline"]["spans"].as_array().unwrap().len()
    );
    assert!(spans.iter().all(|span| span["dur"].as_u64().unwrap() > 0));
    assert!(
        events
            .iter()
            .any(|event| event["args"]["bytes"].as_u64() > Some(1 << 20))
    );
}

#[test]
fn the_page_names_the_kernels_that_were_recompiled() {
    let sandbox = Sandbox::new();
    for value in [1, 2] {
        let kernel = |name, value| format!("__global__ void {name}(int* x) {{ *x = {value}; }}\n");
        sandbox.write("k.cu", kernel("kept", 0) + &kernel("edited", value));
        let mut call = sandbox.gpumake(&["nvcc", "-ptx", "-arch=sm_90", "k.cu"]);
        call.envs([("GPUMAKE_INCREMENTAL", "1"), ("GPUMAKE_CUTOFF", "always")]);
        call.assert().success();
    }
    printed(&sandbox, &["report"], 0);
    let page = sandbox.read_text("gpumake-report.html");
    assert_eq!(
        ask(&sandbox, &page, "return texts('#remarks td')"),
        json!([
            "k.cu",
            "cicc compute_90",
            "recompiled 1 of 2 kernels: `edited(int*)`"
        ])
    );
    let stages = ask(&sandbox, &page, "return texts('#stages td').join(': ')");
    assert_contains(stages.as_str().unwrap(), "cicc: compiles and optimises");
}

#[test]
fn names_stay_text() {
    let name = r#"a<b>&"c"</script><!--<img src=x>/*SCRIPT*/&amp;"#;
    let sandbox = resources_cubin();
    let mut kernels = Survey::of(&[sandbox.path("")], Launch::default())
        .unwrap()
        .rows;
    kernels.truncate(1);
    kernels[0].name = name.to_owned();
    let mut entry = job(name, 0);
    entry.stages.truncate(1);
    entry.stages[0].stage = name.to_owned();
    entry.causes = vec![Cause::Variable { name: name.into() }];
    entry.remarks = vec![Remark {
        stage: "cicc".into(),
        variant: String::new(),
        reason: name.into(),
    }];
    let build = Build {
        folder: "/a<b>&\"c\"".into(),
        entries: vec![entry],
    };
    let script = "return {
        cells: ['#slowest', '#critical', '#kernels'].map((table) => texts(`${table} td`)[0]),
        others: [texts('h1')[0], texts('#legend li')[0], texts('#causes td')[0]],
        remark: texts('#remarks td')[2],
        elements: texts('b, img').length,
    }";
    let expected = json!({
        "cells": [name, name, name],
        "others": ["Build of a<b>&\"c\"", format!("{name} 1.0 s"), format!("the variable {name} changed")],
        "remark": name,
        "elements": 0,
    });
    let page = Report::new(&build, kernels).html().unwrap();
    assert_eq!(ask(&sandbox, &page, script), expected);
}

#[test]
fn figures_that_amd_s_kernels_lack_are_blank() {
    let sandbox = sources();
    compile(&sandbox, Clang::Hip22, "gfx90a", "one.hip");
    let survey = Survey::of(&[sandbox.path("one.o")], Launch::default()).unwrap();
    let build = Build {
        folder: sandbox.path(""),
        entries: vec![job("one.hip", 0)],
    };
    let page = Report::new(&build, survey.rows).html().unwrap();
    let cells = ask(&sandbox, &page, "return texts('#kernels td').slice(3, 8)");
    assert_eq!(cells, json!(["0", "", "0", "0", ""]));
}

#[test]
fn a_long_path_shows_its_end() {
    let name = format!("/{}kernel.cu", "folder/".repeat(60));
    let build = Build {
        folder: "/project".into(),
        entries: vec![job(&name, 0)],
    };
    let script = "return ['#slowest td', '#critical td'].map(one).map((cell) => {
        const text = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT).nextNode();
        const { left, right } = cell.getBoundingClientRect();
        const isShown = (index) => {
            const range = new Range();
            range.setStart(text, index);
            range.setEnd(text, index + 1);
            const box = range.getBoundingClientRect();
            return left <= box.left && box.right <= right;
        };
        return { start: isShown(0), end: isShown(text.length - 1), title: cell.title };
    })";
    let page = Report::new(&build, Vec::new()).html().unwrap();
    let cell = json!({ "start": false, "end": true, "title": name });
    assert_eq!(ask(&Sandbox::new(), &page, script), json!([cell, cell]));
}

#[test]
fn ten_thousand_stages_can_be_zoomed_pointed_at_filtered_and_sorted() {
    let jobs = (0..2000).map(|index| job(&format!("file{index:04}.cu"), index / 16 * 5));
    let build = Build {
        folder: "/project".into(),
        entries: jobs.collect(),
    };
    let script = "
        const answer = { elements: texts('*').length < 1000, whole: texts('#view')[0] };
        for (let step = 0; step < 6; step++) one('#zoom-in').click();
        answer.zoomed = texts('#view')[0];
        const { left, top, width } = one('canvas').getBoundingClientRect();
        const middle = { clientX: left + (width + GUTTER) / 2, clientY: top + AXIS_HEIGHT + 2 };
        one('canvas').dispatchEvent(new PointerEvent('pointermove', middle));
        answer.pointed = texts('#detail')[0];
        one('#slowest th button').click();
        one('#slowest th button').click();
        one('#slowest input').value = 'FILE123';
        one('#slowest input').dispatchEvent(new Event('input'));
        answer.found = [texts('#slowest td')[0], texts('#slowest .count')[0]];
        one('#slowest .more').click();
        answer.extended = texts('#slowest .count')[0];
        answer.figures = texts('#figures dd');
        return answer;";
    let expected = json!({
        "elements": true,
        "whole": "10000 of 10000 stages",
        "zoomed": "176 of 10000 stages",
        "pointed": "file0992.cu · ptxas · 1.0 s · 1.0 MiB · first build of this output",
        "found": ["file1239.cu", "6 of 10"],
        "extended": "10 of 10",
        "figures": ["10 min 25 s", "166 min 40 s", "0 s", "10 min 25 s", "16.0 MiB", "0 of 0"],
    });
    let page = Report::new(&build, Vec::new()).html().unwrap();
    assert_eq!(ask(&Sandbox::new(), &page, script), expected);
}
