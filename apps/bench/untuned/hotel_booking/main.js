"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}
const pickItem = (items) => items[nextInt(items.length)];

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

function hashText(hash, text) {
  for (let i = 0; i < text.length; i++) hash = mixHash(hash, text.charCodeAt(i));
  return hash;
}

class Room {
  bookings = [];
  constructor(number, category, baseRate) {
    this.number = number;
    this.category = category;
    this.baseRate = baseRate;
  }
  isAvailable(arrival, departure) {
    return this.bookings.every((booking) => booking.departure <= arrival || booking.arrival >= departure);
  }
}

class Hotel {
  bookings = new Map();
  occupancy = new Map();
  loyaltyPoints = new Map();
  constructor(rooms) {
    this.rooms = rooms;
    this.roomsByCategory = Map.groupBy(rooms, (room) => room.category);
  }
  quotePrice(room, guest, arrival, departure) {
    let total = 0;
    for (let night = arrival; night < departure; night++) {
      const percent = 80 + Math.floor((this.occupancy.get(night) ?? 0) / 2) + (night % 7 >= 5 ? 25 : 0);
      total += Math.floor(room.baseRate * percent / 100);
    }
    return total - Math.floor(total * Math.min(15, Math.floor((this.loyaltyPoints.get(guest) ?? 0) / 2000)) / 100);
  }
  bookStay(code, guest, category, arrival, departure) {
    const room = this.roomsByCategory.get(category).find((room) => room.isAvailable(arrival, departure));
    if (!room) return null;
    const booking = { code, guest, room, arrival, departure, price: this.quotePrice(room, guest, arrival, departure) };
    room.bookings.push(booking);
    this.bookings.set(code, booking);
    for (let night = arrival; night < departure; night++) this.occupancy.set(night, (this.occupancy.get(night) ?? 0) + 1);
    return booking;
  }
  removeBooking(booking) {
    this.bookings.delete(booking.code);
    booking.room.bookings.splice(booking.room.bookings.indexOf(booking), 1);
  }
  cancelStay(code, today) {
    const booking = this.bookings.get(code);
    if (!booking || booking.arrival <= today) return 0;
    this.removeBooking(booking);
    for (let night = booking.arrival; night < booking.departure; night++) this.occupancy.set(night, this.occupancy.get(night) - 1);
    return booking.arrival - today < 7 ? Math.floor(booking.price / 2) : 0;
  }
  checkOutGuests(today) {
    const departures = this.rooms.flatMap((room) => room.bookings.filter((booking) => booking.departure === today));
    for (const booking of departures) {
      this.removeBooking(booking);
      this.loyaltyPoints.set(booking.guest, (this.loyaltyPoints.get(booking.guest) ?? 0) + Math.floor(booking.price / 100));
    }
    return departures.sort((a, b) => b.price - a.price);
  }
}

const formatCode = (id) => `BK-${String(id).padStart(7, "0")}`;

function main(size) {
  const categories = ["single", "double", "family", "suite"];
  const hotel = new Hotel(Array.from({ length: 120 }, (_, i) => new Room(100 + i, categories[i % 4], 7000 + (i % 4) * 4500)));
  let requestCount = 0, rejectedCount = 0, revenue = 0, hash = 0;
  for (let today = 0; today < size; today++) {
    for (let count = 20 + nextInt(25); count > 0; count--) {
      const guest = `guest${nextInt(5000)}@example.test`, category = pickItem(categories);
      const arrival = today + 1 + nextInt(45), departure = arrival + 1 + nextInt(6);
      if (!hotel.bookStay(formatCode(++requestCount), guest, category, arrival, departure)) rejectedCount++;
    }
    for (let i = 0; i < 5; i++) revenue += hotel.cancelStay(formatCode(Math.max(0, requestCount - nextInt(600))), today);
    const departures = hotel.checkOutGuests(today);
    revenue += departures.reduce((sum, booking) => sum + booking.price, 0);
    for (const booking of departures.slice(0, 3)) {
      hash = hashText(hash, `${booking.code} room ${booking.room.number}: ${booking.price}`);
    }
  }
  console.log(`${requestCount} ${rejectedCount} ${revenue}\n${hash}`);
}

main(Number(process.argv[2]));
