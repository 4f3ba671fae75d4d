# Prints docs/commands.md from the help of the loaded plugin.

def parameter-row [parameter: record]: nothing -> string {
    let name = $parameter.parameter_name
    let written = match $parameter.parameter_type {
        "positional" => $name
        "rest" => $"...($name)"
        _ => ([$"--($name)" ($parameter.short_flag | each { $"-($in)" })] | compact | str join "`, `")
    }
    $"| `($written)` | ($parameter.description) |"
}

def section [command: record]: nothing -> string {
    let parameters = $command.signatures | values | first | where parameter_type not-in [input output]
    let rows = $parameters | where parameter_name != help | each { parameter-row $in }
    let examples = $command.examples | each {|it| $"# ($it.description)\n($it.example)\n# => ($it.result | to nuon)" }
    [
        $"## ($command.name)"
        $command.description
        $command.extra_description
        (if ($rows | is-not-empty) { ["| parameter | meaning |" "|---|---|" ...$rows] | str join "\n" })
        (if ($examples | is-not-empty) { $"```nu\n($examples | str join "\n\n")\n```" })
    ] | compact --empty | str join "\n\n"
}

let sections = scope commands | where type == plugin | sort-by name | each { section $in }
print (["# Commands" "Made from the plugin's help by `scripts/update-docs`. [Values and tables](values.md) has the rules that they share." ...$sections] | str join "\n\n")
