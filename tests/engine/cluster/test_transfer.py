from gskill.core.sandbox import Workspace
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.tree import File, Tree
from gskill.engine.cluster.transfer import Packer, Unpacker


def test_every_file_travels_once_and_arrives_whole():
    files = {f"{n}.py": File(b"%d" % n * 3000, executable=n == 1) for n in range(1200)}
    snapshot = Tree(files | {"link": File(b"0.py", link=True)})
    later = snapshot.changed({"0.py": File(b"new")})
    tasks = [
        Task(str(n), "Fix it.", Workspace(tree, {"1.py": File(b"bug %d" % n), "2.py": None}))
        for n, tree in enumerate([snapshot, snapshot, later])
    ]
    skill = Skill(Skill.from_files({"SKILL.md": "Hi"}).files, folder_name="greeter")
    packer, unpacker, messages = Packer(), Unpacker(), []

    def fetch(digests):
        messages.append(packer.parts(digests))
        return messages[-1]

    def sent(value):
        parts = packer.pack(value, value)
        unpacker.gather(parts, fetch)
        return unpacker.unpack(parts[0], fetch)

    copies = [sent(task) for task in tasks * 2]
    for task, copy in zip(tasks * 2, copies, strict=True):
        assert copy is not task and copy.workspace.tree.files == task.workspace.tree.files
    assert copies[0].workspace.snapshot is copies[1].workspace.snapshot
    assert (sent(skill).text("SKILL.md"), sent(skill).folder_name) == ("Hi", "greeter")
    digests = [digest for message in messages for digest in message]
    assert len(digests) == len(set(digests)) and len(messages) < 12
