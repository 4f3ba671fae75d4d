# What scripts/demo shows.

cd $env.FILE_PWD
print (gpu devices | select id name default)

print "open readings.csv | gpu sum --numeric-only --axis 1"
print (open readings.csv | gpu sum --numeric-only --axis 1)

print "gpu open images.npy | gpu mean --axis [0 1 2] | gpu download"
print (gpu open images.npy | gpu mean --axis [0 1 2] | gpu download)
