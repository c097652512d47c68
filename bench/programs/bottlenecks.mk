# A build for `make -j`, whose commands are those of bottlenecks.c.
small = s1 s2 s3 s4 s5 s6

link: large $(small)
	./bottlenecks link 70
large: generate
	./bottlenecks large 260
$(small): generate
	./bottlenecks small 30
generate:
	./bottlenecks generate 40
