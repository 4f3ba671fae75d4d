# Prints docs/commands.md from the help of the loaded plugin.

# A parameter that at least this many commands have is described once, at the top.
const SHARED_BY = 10

def parameters [command: record]: nothing -> table {
    $command.signatures | values | first
    | where parameter_type not-in [input output] and parameter_name != help
    | each {|parameter|
        let name = $parameter.parameter_name
        let long = match $parameter.parameter_type {
            "positional" => $name
            "rest" => $"...($name)"
            _ => $"--($name)"
        }
        {long: $long, short: $parameter.short_flag, meaning: $parameter.description}
    }
}

def parameter-table []: table -> string {
    let rows = each {|it| $"| `([$it.long ($it.short | each { $'-($in)' })] | compact | str join '`, `')` | ($it.meaning) |" }
    if ($rows | is-empty) { "" } else { ["| parameter | meaning |" "|---|---|" ...$rows] | str join "\n" }
}

def section [command: record, shared: table]: nothing -> string {
    let all = parameters $command
    let usual = $all | where $it in $shared | each { $"`($in.long)`" }
    let examples = $command.examples | each {|it| $"# ($it.description)\n($it.example)\n# => ($it.result | to nuon)" }
    [
        $"## ($command.name)"
        $command.description
        $command.extra_description
        ($all | where $it not-in $shared | parameter-table)
        (if ($usual | is-not-empty) { $"Shared: ($usual | str join ', ')" })
        (if ($examples | is-not-empty) { $"```nu\n($examples | str join "\n\n")\n```" })
    ] | compact --empty | str join "\n\n"
}

let commands = scope commands | where type == plugin | sort-by name
let shared = $commands | each { parameters $in } | flatten | uniq --count | where count >= $SHARED_BY | get value | sort-by long
print ([
    "# Commands"
    "`scripts/update-docs` makes this page from the plugin's help. Many commands share these parameters:"
    ($shared | parameter-table)
    ...($commands | each { section $in $shared })
] | str join "\n\n")
