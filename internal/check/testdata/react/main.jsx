import { StrictMode, Suspense, lazy, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { BrowserRouter, Link, Navigate, Route, Routes } from 'react-router';
import { Checkbox, Dialog, DropdownMenu, Select } from 'radix-ui';
import { DndContext, useDraggable, useDroppable } from '@dnd-kit/core';

const Search = lazy(() => import('./fruit.jsx'));

function Task({ task, change, remove }) {
  const [asking, setAsking] = useState(false);
  return <li>
    <Checkbox.Root aria-label="Done" checked={task.done} onCheckedChange={done => change({ done })}>☐</Checkbox.Root>
    <span>{task.title}</span> <small>{task.size}, due {task.due || 'never'}</small>
    <DropdownMenu.Root>
      <DropdownMenu.Trigger>More</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content>
          <DropdownMenu.Item onSelect={() => change({ title: prompt('Title?') ?? task.title })}>Rename</DropdownMenu.Item>
          <DropdownMenu.Item onSelect={() => setAsking(true)}>Delete</DropdownMenu.Item>
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
    <Dialog.Root open={asking} onOpenChange={setAsking}>
      <Dialog.Portal>
        <Dialog.Overlay className="veil" />
        <Dialog.Content className="box" aria-describedby={undefined}>
          <Dialog.Title>Are you sure?</Dialog.Title>
          <button onClick={remove}>Delete</button>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  </li>;
}

function Tasks() {
  const blank = { title: '', size: 'Small', due: '', done: false };
  const [draft, setDraft] = useState(blank);
  const [tasks, setTasks] = useState(() => JSON.parse(localStorage.tasks ?? '[]'));
  const keep = next => { localStorage.tasks = JSON.stringify(next); setTasks(next); };
  const field = name => ({ value: draft[name], onChange: e => setDraft({ ...draft, [name]: e.target.value }) });
  return <>
    <form onSubmit={e => { e.preventDefault(); keep([...tasks, draft]); setDraft(blank); }}>
      <label>Title <input {...field('title')} /></label>
      <label>Due <input type="date" {...field('due')} /></label>
      <Select.Root value={draft.size} onValueChange={size => setDraft({ ...draft, size })}>
        <Select.Trigger aria-label="Size"><Select.Value /></Select.Trigger>
        <Select.Portal>
          <Select.Content>
            <Select.Viewport>
              {['Small', 'Large'].map(size => <Select.Item key={size} value={size}><Select.ItemText>{size}</Select.ItemText></Select.Item>)}
            </Select.Viewport>
          </Select.Content>
        </Select.Portal>
      </Select.Root>
      <button disabled={!draft.title}>Add</button>
    </form>
    <ul>{tasks.map((task, i) => <Task key={i} task={task} change={to => keep(tasks.with(i, { ...task, ...to }))} remove={() => keep(tasks.toSpliced(i, 1))} />)}</ul>
    <p>{tasks.filter(task => !task.done).length} left</p>
  </>;
}

function Card() {
  const { setNodeRef, listeners, attributes, transform } = useDraggable({ id: 'card' });
  return <div ref={setNodeRef} style={{ translate: transform && `${transform.x}px ${transform.y}px` }} {...listeners} {...attributes}>Card</div>;
}

function Column({ name, children }) {
  return <section ref={useDroppable({ id: name }).setNodeRef} aria-label={name} style={{ height: 150 }}>{children}</section>;
}

function Board() {
  const [place, setPlace] = useState('Todo');
  return <DndContext onDragEnd={({ over }) => over && setPlace(over.id)}>
    {['Todo', 'Done'].map(name => <Column key={name} name={name}>{name === place && <Card />}</Column>)}
  </DndContext>;
}

function Broken() {
  const [user, setUser] = useState({ name: 'Ada' });
  return <button onClick={() => setTimeout(() => setUser(null), 500)}>Log out {user.name}</button>;
}

createRoot(document.getElementById('root')).render(<StrictMode>
  <BrowserRouter>
    <nav><Link to="/">Tasks</Link> <Link to="/search">Search</Link> <Link to="/admin">Admin</Link></nav>
    <Suspense>
      <Routes>
        <Route path="/" element={<Tasks />} />
        <Route path="/search" element={<Search />} />
        <Route path="/board" element={<Board />} />
        <Route path="/broken" element={<Broken />} />
        <Route path="/admin" element={<Navigate to="/" replace />} />
      </Routes>
    </Suspense>
  </BrowserRouter>
</StrictMode>);
