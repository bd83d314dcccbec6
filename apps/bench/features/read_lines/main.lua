local lines, characters, waited = 0, 0, 0
for line in io.lines(arg[1]) do
  lines = lines + 1
  characters = characters + #line
  if line:find(" ERROR ", 1, true) then waited = waited + tonumber(line:match("^.*=(%d+)")) end
end
print(string.format("%d\n%d\n%d", lines, characters, waited))
