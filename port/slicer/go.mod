// `tfbox port` builds this program with the user's Go, and runs it on the machine itself. It may
// import nothing but Go's own library.
module tfbox/slicer

go 1.24
