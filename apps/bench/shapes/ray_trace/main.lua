local floor, sqrt = math.floor, math.sqrt

local function vec(x, y, z) return { x = x, y = y, z = z } end
local function plus(a, b) return { x = a.x + b.x, y = a.y + b.y, z = a.z + b.z } end
local function minus(a, b) return { x = a.x - b.x, y = a.y - b.y, z = a.z - b.z } end
local function times(a, k) return { x = a.x * k, y = a.y * k, z = a.z * k } end
local function dot(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end
local function unit(a) return times(a, 1.0 / sqrt(dot(a, a))) end

local function distance_along(sphere, ray)
  local offset = minus(sphere.centre, ray.origin)
  local along = dot(offset, ray.direction)
  local square = along * along - dot(offset, offset) + sphere.radius * sphere.radius
  return square < 0.0 and -1.0 or along - sqrt(square)
end

local function nearest(spheres, ray)
  local best
  for i = 1, #spheres do
    local distance = distance_along(spheres[i], ray)
    if distance > 0.001 and (not best or distance < best.distance) then
      best = { sphere = spheres[i], distance = distance }
    end
  end
  return best
end

local function trace(spheres, light, ray, depth)
  local hit = nearest(spheres, ray)
  if not hit then return vec(0.2, 0.3, 0.5) end
  local point = plus(ray.origin, times(ray.direction, hit.distance))
  local normal = unit(minus(point, hit.sphere.centre))
  local shade = dot(normal, light)
  if shade < 0.1 or nearest(spheres, { origin = point, direction = light }) then shade = 0.1 end
  local colour = times(hit.sphere.colour, shade)
  if depth == 0 then return colour end
  local bounce = minus(ray.direction, times(normal, 2.0 * dot(normal, ray.direction)))
  return plus(colour, times(trace(spheres, light, { origin = point, direction = bounce }, depth - 1), 0.5))
end

local size = tonumber(arg[1])
local spheres = { { centre = vec(0.0, -101.0, 5.0), radius = 100.0, colour = vec(0.8, 0.8, 0.8) } }
for i = 0, 7 do
  local centre = vec(i * 0.9 - 3.0, i % 3 * 0.8 - 0.4, 5.0 + i % 2)
  spheres[i + 2] = { centre = centre, radius = 0.6, colour = vec(i * 0.125, 0.5, 1.0 - i * 0.125) }
end
local light, eye, total = unit(vec(1.0, 2.0, -1.5)), vec(0.0, 0.0, 0.0), 0
for y = 0, size - 1 do
  for x = 0, size - 1 do
    local direction = unit(vec((x + 0.5) / size - 0.5, 0.5 - (y + 0.5) / size, 1.0))
    local colour = trace(spheres, light, { origin = eye, direction = direction }, 3)
    total = total + floor((colour.x + colour.y + colour.z) * 255.0)
  end
end
print(string.format("%d", total))
