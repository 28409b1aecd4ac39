import { door } from './door.js';
import { testReaders } from './reader-cases.js';

testReaders(async (settings) => {
  const doors = await door(settings);
  return { ...doors, name: 'x', rest: doors.admin.raw };
});
