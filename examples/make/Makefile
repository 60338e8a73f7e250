# An ordinary HIP project. Nothing in it is particular to rosehip; docs/recipes.md has the commands.
CXX = hipcc
CXXFLAGS = -std=c++17 -Wall

sum: sum.hip
	$(CXX) $(CXXFLAGS) $< -o $@
