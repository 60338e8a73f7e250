; Two pairs of waves, each with a barrier of its own, swap values for three and for five rounds. Clang 22 gives HIP's
; named barriers no number, so this is in LLVM's own language.
target triple = "amdgcn-amd-amdhsa"

@barriers = internal addrspace(3) global [2 x target("amdgcn.named.barrier", 0)] poison
@values = internal addrspace(3) global [128 x i32] poison

define amdgpu_kernel void @swap_in_pairs(ptr addrspace(1) %out) {
start:
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %wave = call i32 @llvm.amdgcn.wave.id()
  %pair = lshr i32 %wave, 1
  %barrier = getelementptr target("amdgcn.named.barrier", 0), ptr addrspace(3) @barriers, i32 %pair
  call void @llvm.amdgcn.s.barrier.init(ptr addrspace(3) %barrier, i32 2)
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) %barrier)
  call void @llvm.amdgcn.s.barrier()
  %partner = xor i32 %thread, 32
  %own = getelementptr i32, ptr addrspace(3) @values, i32 %thread
  %other = getelementptr i32, ptr addrspace(3) @values, i32 %partner
  %more = shl i32 %pair, 1
  %rounds = add i32 %more, 3
  br label %round

round:
  %done = phi i32 [0, %start], [%count, %round]
  %value = phi i32 [%thread, %start], [%sum, %round]
  store i32 %value, ptr addrspace(3) %own
  call void @meet(ptr addrspace(3) %barrier)
  %taken = load i32, ptr addrspace(3) %other
  call void @meet(ptr addrspace(3) %barrier)
  %sum = add i32 %taken, %thread
  %count = add i32 %done, 1
  %again = icmp ult i32 %count, %rounds
  br i1 %again, label %round, label %end

end:
  %block = call i32 @llvm.amdgcn.workgroup.id.x()
  %place = getelementptr [128 x i32], ptr addrspace(1) %out, i32 %block, i32 %thread
  store i32 %sum, ptr addrspace(1) %place
  ret void
}

define internal void @meet(ptr addrspace(3) %barrier) alwaysinline convergent {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) %barrier, i32 2)
  call void @llvm.amdgcn.s.barrier.wait(i16 1)
  fence syncscope("workgroup") acquire
  ret void
}
