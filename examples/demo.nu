# What scripts/demo shows.

cd $env.FILE_PWD
print (gpu devices | select id name default backend)

for pipeline in [
    { gpu open kiosks.csv | gpu where kiosk == harbour | gpu plot sales --x day --height 10 }
    { gpu open model.pt | gpu plot }
    { [1e16 1.0 -1e16] | [($in | math sum) ($in | gpu sum)] | to nuon }
] {
    print $"\n> (view source $pipeline | str trim --char '{' | str trim --char '}' | str trim)"
    print (do $pipeline)
}
