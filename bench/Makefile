# Run by scripts/bench, which sets OUT, KIT and ROSEHIP.
CXX = clang++-19
CXXFLAGS = -std=c++20 -O2 -Wall
# The C versions may use all that this CPU has.
CPU = native
NATIVE = -O3 -march=$(CPU) -mprefer-vector-width=512 -ffast-math -fveclib=libmvec -fenable-matrix -Wno-psabi
COMMON = $(patsubst %.cpp,$(OUT)/%.o,host/main.cpp host/parallel.cpp $(sort $(wildcard kernels/*.cpp)))

all: $(addprefix $(OUT)/,hip opencl native gfx1100.co gfx90a.co gfx1201.co gfx1250.co gfx1100-lines.co gfx90a-lines.co)
workloads: $(addprefix $(OUT)/,shapes-O3 shapes-O0 suite)

$(OUT)/hip: LDLIBS = -L$(KIT)/link -lamdhip64 -Wl,--allow-shlib-undefined
$(OUT)/opencl: LDLIBS = -lOpenCL
$(OUT)/hip $(OUT)/opencl $(OUT)/native: $(OUT)/%: $(OUT)/host/%.o $(COMMON)
	$(CXX) -fuse-ld=lld $^ $(LDLIBS) -lmvec -o $@

$(OUT)/host/hip.o: CXXFLAGS += -D__HIP_PLATFORM_AMD__ -isystem $(KIT)/include
$(OUT)/kernels/%.o: CXXFLAGS += $(NATIVE)
$(OUT)/%.o: %.cpp $(wildcard host/*.h) Makefile
	mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

# gfx1201 is measured beside gfx1250, so it has the same compiler.
$(OUT)/gfx1201.co: HIPFLAGS = --clang=22
$(OUT)/%.co: kernels/all.hip $(wildcard kernels/*.cl kernels/*.h)
	mkdir -p $(@D)
	../scripts/hipcc $(HIPFLAGS) --genco --offload-arch=$* $< -o $@

$(OUT)/%-lines.co: kernels/all.hip $(wildcard kernels/*.cl kernels/*.h)
	mkdir -p $(@D)
	../scripts/hipcc --genco --offload-arch=$* -gline-tables-only $< -o $@

TARGETS = --offload-arch=gfx1100 --offload-arch=gfx90a

$(OUT)/shapes-%: shapes.hip
	../scripts/hipcc $(TARGETS) -O3 -Xarch_device -$* $< -o $@

$(OUT)/suite: suite.hip
	$(ROSEHIP) sdk install rocprim
	$(ROSEHIP) hipcc $(TARGETS) -std=c++17 -O3 $< -o $@

# For scripts/bench-nvidia, which has more cases.
$(OUT)/card/hip: $(OUT)/host/hip.o $(OUT)/card/cases.o $(OUT)/card/further.o $(COMMON)
	$(CXX) -fuse-ld=lld $^ -L$(KIT)/link -lamdhip64 -Wl,--allow-shlib-undefined -lmvec -o $@

$(OUT)/card/cases.o $(OUT)/card/further.o: $(wildcard card/*.h)
$(OUT)/card/%.co: card/all.hip $(wildcard card/*.h kernels/*.cl kernels/*.h)
	mkdir -p $(@D)
	../scripts/hipcc --genco --offload-arch=$* $< -o $@
