# What scripts/demo shows.

cd $env.FILE_PWD
print (gpu devices | select id name default backend)

for pipeline in [
    { [[a b]; [1e16 1] [1.0 2] [-1e16 3]] | gpu sum }
    { gpu open flights.csv | gpu where delay > 0 | gpu agg --by origin {|g| {late: ($g | length), median: ($g.delay | gpu median)} } }
    { gpu open images.npy | gpu cast float8_e4m3fn | gpu compare images.npy --rtol 0.0625 }
] {
    print (view source $pipeline | str trim --char '{' | str trim --char '}' | str trim)
    print (do $pipeline)
}
