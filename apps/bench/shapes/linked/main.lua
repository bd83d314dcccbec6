local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local max = math.max

local function height(node) return node and node.height or 0 end

local function measured(node)
  node.height = 1 + max(height(node.left), height(node.right))
  return node
end

local function rotate_right(node)
  local top = node.left
  node.left = top.right
  top.right = measured(node)
  return measured(top)
end

local function rotate_left(node)
  local top = node.right
  node.right = top.left
  top.left = measured(node)
  return measured(top)
end

local function insert(node, key)
  if not node then return { key = key, height = 1, left = false, right = false } end
  if key < node.key then
    node.left = insert(node.left, key)
  elseif key > node.key then
    node.right = insert(node.right, key)
  end
  local lean = height(node.left) - height(node.right)
  if lean > 1 then
    if key > node.left.key then node.left = rotate_left(node.left) end
    return rotate_right(node)
  elseif lean < -1 then
    if key < node.right.key then node.right = rotate_right(node.right) end
    return rotate_left(node)
  end
  return measured(node)
end

local function contains(node, key)
  while node and node.key ~= key do
    if key < node.key then node = node.left else node = node.right end
  end
  return node
end

local function merge(a, b)
  local head = { value = 0, next = false }
  local tail = head
  while a and b do
    if a.value <= b.value then tail.next, a = a, a.next else tail.next, b = b, b.next end
    tail = tail.next
  end
  tail.next = a or b
  return head.next
end

local function sorted(list)
  if not list or not list.next then return list end
  local slow, fast = list, list.next
  while fast and fast.next do slow, fast = slow.next, fast.next.next end
  local second = slow.next
  slow.next = false
  return merge(sorted(list), sorted(second))
end

local sum = 0
for _ = 1, tonumber(arg[1]) do
  local tree, list = false, false
  for _ = 1, 5000 do
    tree = insert(tree, below(20000))
    list = { value = below(20000), next = list }
  end
  list = sorted(list)
  while list do
    if contains(tree, list.value) then sum = (sum * 31 + list.value + tree.height) % 1000003 end
    list = list.next
  end
end
print(string.format("%d", sum))
