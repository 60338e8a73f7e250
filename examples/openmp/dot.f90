! A dot product with OpenMP's offloading.
program dot
  use omp_lib
  implicit none
  integer, parameter :: count = 100000
  real(8), save :: x(count), y(count)
  real(8) :: total
  logical :: on_host
  integer :: i

  x = [(i - 1, i = 1, count)]
  y = 2
  total = 0
  !$omp target teams distribute parallel do map(to: x, y) map(from: on_host) reduction(+: total)
  do i = 1, count
    total = total + x(i) * y(i)
    if (i == 1) on_host = omp_is_initial_device()
  end do
  print '(a, i0, 2a)', 'The product is ', int(total, 8), ', on the ', trim(merge('host', 'GPU ', on_host))
end program
