// The todo app in React, above a table of 150 rows that renders again at every change.
import React, { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';

const list = new URLSearchParams(location.search).get('list');

const Row = ({ n }) => <tr><td>Order {n}</td><td><a href={`#${n}`}>Open</a></td><td>{(n * 7).toFixed(2)}</td></tr>;

function App() {
  const [todos, setTodos] = useState({});
  const [draft, setDraft] = useState('');
  const call = async (method, query) => setTodos(await (await fetch('/todos?' + new URLSearchParams({ list, ...query }), { method })).json());
  const add = async event => {
    event.preventDefault();
    await call('PUT', { title: draft, done: false });
    setDraft('');
  };
  useEffect(() => { call('GET'); }, []);
  return (
    <main>
      <h1>Todos</h1>
      <form onSubmit={add}>
        <input aria-label="New todo" value={draft} onChange={event => setDraft(event.target.value)} /> <button>Add</button>
      </form>
      <ul>
        {Object.entries(todos).map(([title, done]) => (
          <li key={title}>
            <label><input type="checkbox" defaultChecked={done} onChange={event => call('PUT', { title, done: event.target.checked })} /> {title}</label>
            <button onClick={() => call('DELETE', { title })}>Delete</button>
          </li>
        ))}
      </ul>
      <p role="status">{Object.values(todos).filter(Boolean).length} of {Object.keys(todos).length} done</p>
      <table><tbody>{Array.from({ length: 150 }, (_, n) => <Row key={n} n={n} />)}</tbody></table>
    </main>
  );
}

createRoot(document.querySelector('div')).render(<App />);
