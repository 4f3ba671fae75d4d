//! The help and the manual say what the plugin does.

use crate::shell::{Shell, project};
use std::fs;

#[test]
fn every_example_in_the_help_gives_its_result() {
    let shell = Shell::new();
    let listed = shell.run(
        r#"for command in (scope commands | where type == plugin and name != gpu) {
             if ($command.examples | is-empty) { error make {msg: $"($command.name) has no example"} }
             for example in $command.examples { print $"($example.example)\n=> ($example.result | to nuon)" }
           }"#,
    );
    shell.check(&listed);
}

#[test]
fn the_command_reference_is_the_help() {
    let generated = Shell::new().run(&fs::read_to_string(project("scripts/reference.nu")).unwrap());
    assert!(
        generated == fs::read_to_string(project("docs/commands.md")).unwrap(),
        "docs/commands.md is stale; run scripts/update-docs"
    );
}

/// In a `nu` block, each pipeline is followed by its result as a comment: `# => VALUE`. A `console` block is a transcript.
#[test]
fn every_example_in_the_manual_gives_its_result() {
    let pages = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([project("README.md")]);
    let mut checked = [0, 0];
    for page in pages
        .filter(|page| page.extension().is_some_and(|extension| extension == "md") && !page.ends_with("commands.md"))
    {
        let text = fs::read_to_string(page).unwrap();
        let [pipelines, transcript]: [String; 2] = ["```nu\n", "```console\n"]
            .map(|fence| text.split(fence).skip(1).filter_map(|rest| rest.split("```").next()).collect());
        let with_examples = || {
            let shell = Shell::new();
            fs::create_dir(shell.path("examples")).unwrap();
            shell.copy_all("examples", "examples");
            shell
        };
        if !pipelines.is_empty() {
            with_examples().check(&pipelines.replace("# => ", "=> "));
            checked[0] += 1;
        }
        if !transcript.is_empty() {
            with_examples().check_transcript(&transcript);
            checked[1] += 1;
        }
    }
    assert!(checked[0] >= 3 && checked[1] >= 3, "{checked:?}");
}

#[test]
fn the_statistic_that_the_manual_shows_is_the_one_in_use() {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    assert!(
        page.contains(include_str!("../../src/reduction/formulas/skewness.rs")),
        "copy the file into the page again"
    );
}
